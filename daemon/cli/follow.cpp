// decant tune --follow: runs a daemon's searches here, on the recent rows that it sends.
#include <boost/algorithm/hex.hpp>

#include "daemon/cli/commands.h"
#include "daemon/cli/console.h"
#include "daemon/follow/messages.h"
#include "daemon/runtime/runtime.h"
#include "lang/lexis.h"

namespace decant {
namespace {

class Follower {
public:
    Follower(Client client, std::vector<std::string> queries)
        : client_(std::move(client)), names_(std::move(queries)) {}

    Status run() {
        using namespace std::chrono_literals;
        DECANT_TRY(exchange());
        print_note("decant searches for the daemon\n");
        for (auto pause = 1ms;; pause = std::min(2 * pause, 50ms)) {
            DECANT_LET(has_news, exchange());
            if (has_news) pause = 1ms;
            std::this_thread::sleep_for(pause);
        }
    }

private:
    struct Query {
        std::shared_ptr<const Graph> graph;
        std::map<uint64_t, std::shared_ptr<const Slice>> slices;
    };
    struct Running {
        std::string query;
        std::shared_ptr<TuningJob> job;
    };

    // True if either side had something to say.
    Result<bool> exchange() {
        follow::Request request{DECANT_VERSION, names_, {}};
        const auto finished =
            std::ranges::find_if(running_, [](const auto& one) { return one.second.job->done.load(); });
        if (finished != running_.end()) {
            DECANT_TRY(tell(finished->second));
            request.answers.push_back({finished->first, std::move(finished->second.job->result)});
            running_.erase(finished);
        }
        DECANT_LET(head, client_.ask("TUNER " + string_literal(boost::algorithm::hex(fitting_message(request))) + ";"));
        const size_t size = head.value("bytes", size_t{0});
        std::string bytes;
        while (bytes.size() < size) {
            DECANT_LET(more, client_.read_bytes(size - bytes.size()));
            if (more.empty()) return Error{"connection_lost", "the daemon has closed the connection"};
            bytes += more;
        }
        follow::Reply reply;
        DECANT_TRY(restore_from(bytes, follow::Reply::id, reply));
        for (follow::SentSlice& sent : reply.slices)
            queries_[sent.query].slices[sent.id] = std::make_shared<Slice>(std::move(sent.slice));
        for (follow::Task& task : reply.tasks) DECANT_TRY(start(std::move(task)));
        std::erase_if(running_, [&](const auto& one) {
            return one.second.job->cancelled = std::ranges::count(reply.wanted, one.first) == 0;
        });
        return !request.answers.empty() || !reply.slices.empty() || !reply.tasks.empty();
    }

    // A proposal for more sensors than one statement holds is halved. The rest come up again in the next round.
    static std::string fitting_message(follow::Request& request) {
        std::string message = snapshot_of(follow::Request::id, request);
        while ((2 * message.size()) + 16 > limits::statement_bytes && !request.answers.empty()) {
            std::optional<Parameters>& proposal = request.answers.front().result.proposal;
            if (!proposal || proposal->own.size() < 2) break;
            OwnValues& own = proposal->own;
            own.erase(std::next(own.begin(), static_cast<ptrdiff_t>(own.size() / 2)), own.end());
            message = snapshot_of(follow::Request::id, request);
        }
        return message;
    }

    Status start(follow::Task task) {
        const Error misfit{"bad_state", "the daemon has sent a round that does not fit " + task.query};
        Query& query = queries_[task.query];
        if (!task.definitions.empty()) {
            Runtime scratch({});
            for (const Definition& definition : task.definitions) DECANT_TRY(scratch.executor.define(definition));
            if (!scratch.dataflow.queries().contains(task.query)) return misfit;
            query.graph = std::make_shared<Graph>(scratch.dataflow.catalog().queries.at(task.query)->plan);
        }
        if (!query.graph || task.slices.size() != query.graph->taps().size()) return misfit;
        std::map<uint64_t, std::shared_ptr<const Slice>> needed;
        for (const std::vector<uint64_t>& ids : task.slices) {
            Slices& tap = task.input.history.taps.emplace_back();
            for (const uint64_t id : ids) {
                if (!query.slices.contains(id)) return misfit;
                tap.push_back(needed[id] = query.slices.at(id));
            }
        }
        query.slices = std::move(needed);
        task.input.graph = query.graph;
        const auto job = std::make_shared<TuningJob>(std::move(task.input));
        running_[task.id] = {task.query, job};
        thread_.submit(job);
        return Ok{};
    }

    static Status tell(const Running& finished) {
        const RoundResult& result = finished.job->result;
        if (!result.proposal) return Ok{};
        const Plan& plan = finished.job->input.graph->plan();
        Json line{{"query", finished.query}, {"replays", result.replays}};
        if (result.proposal->own.empty())
            line.update(
                {{"parameters", parameters_of(plan, result.proposal->values)}, {"detail", result.reason.detail}});
        else
            line["sensors"] = result.proposal->own.size();
        return print(line_of(line)) ? Status(Ok{}) : cannot_write("standard output");
    }

    Client client_;
    std::vector<std::string> names_;
    ByName<Query> queries_;
    std::map<uint64_t, Running> running_;  // By task.
    TuningThread thread_{1};
};

}  // namespace

Status follow_daemon(const Server& server, const std::vector<std::string>& queries) {
    DECANT_LET(client, Client::connect(server));
    return Follower(std::move(client), queries).run();
}

}  // namespace decant
