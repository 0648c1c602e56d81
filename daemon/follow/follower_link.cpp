#include "daemon/follow/follower_link.h"

#include <boost/algorithm/hex.hpp>
#include <spdlog/spdlog.h>

namespace decant::follow {
namespace {

std::vector<Definition> definitions_for(const QuerySpec& query, const Catalog& catalog) {
    const ByName<size_t> upstream = catalog.upstream_of(query);
    std::vector<Definition> definitions;
    for (const std::string& name : catalog.names_in_order())
        if (upstream.contains(name) || name == query.name) definitions.push_back(catalog.definition_of(name));
    return definitions;
}

Result<Request> read_request(std::string_view digits) try {
    Request request;
    DECANT_TRY(restore_from(boost::algorithm::unhex(std::string(digits)), Request::id, request));
    return request;
} catch (const boost::algorithm::hex_decode_error&) {
    return Error{"bad_state", "it is not in hex digits"};
}

}  // namespace

FollowerLink::FollowerLink(Dataflow& dataflow, std::string peer) : dataflow_(dataflow), peer_(std::move(peer)) {
    dataflow_.remote_searches().push_back(this);
}

FollowerLink::~FollowerLink() {
    std::erase(dataflow_.remote_searches(), this);
    give_up();
}

void FollowerLink::review() {
    if (std::chrono::steady_clock::now() - heard_ > std::chrono::seconds(limits::follower_seconds)) give_up();
}

void FollowerLink::give_up() {
    if (!std::exchange(is_alive_, false)) return;
    spdlog::info("the search at {} has ended, so the daemon searches by itself", peer_);
    for (const Round& round : std::exchange(rounds_, {})) run_here(round);
}

void FollowerLink::run_here(const Round& round) const {
    const std::shared_ptr<TuningJob> job = round.job.lock();
    if (!job) return;
    job->is_remote = false;
    dataflow_.options().tuning_thread->submit(job);
}

// A model's fits are only here.
bool FollowerLink::serves(const QuerySpec& query) const {
    const auto is_it = [&](const std::string& name) { return same_name(name, query.name); };
    return is_alive_ && query.models.empty() && (queries_.empty() || std::ranges::any_of(queries_, is_it));
}

void FollowerLink::take(const std::shared_ptr<const QuerySpec>& query, const std::shared_ptr<TuningJob>& job) {
    std::erase_if(rounds_, [](const Round& round) { return round.job.expired(); });
    job->is_remote = true;
    rounds_.push_back({++next_id_, query, job});
}

Result<std::string> FollowerLink::exchange(std::string_view digits) {
    Result<Request> request = read_request(digits);
    if (!request || request->version != DECANT_VERSION)
        return Error{"bad_request", "this is no message from decant tune --follow of version " DECANT_VERSION};
    for (const std::string& name : request->queries)
        if (!is_alive_ && !dataflow_.queries().contains(name)) return dataflow_.catalog().not_found(name, {"query"});
    queries_ = request->queries;
    heard_ = std::chrono::steady_clock::now();
    if (!std::exchange(is_alive_, true)) spdlog::info("{} searches for this daemon", peer_);
    for (Answer& answer : request->answers) take_answer(std::move(answer));

    std::erase_if(rounds_, [](const Round& round) { return round.job.expired(); });
    std::erase_if(sent_, [](const auto& sent) { return sent.second.query.expired(); });
    Reply reply;
    size_t bytes = 0;
    for (Round& round : rounds_) {
        reply.wanted.push_back(round.id);
        if (!round.is_sent) round.is_sent = add_round(round, round.job.lock()->input, reply, bytes);
    }
    return snapshot_of(Reply::id, reply);
}

void FollowerLink::take_answer(Answer answer) {
    const auto round = std::ranges::find(rounds_, answer.task, &Round::id);
    if (round == rounds_.end()) return;
    const std::shared_ptr<TuningJob> job = round->job.lock();
    if (job && answer.fits(job->input)) {
        job->result = std::move(answer.result);
        job->done = true;
    } else {
        run_here(*round);
    }
    rounds_.erase(round);
}

bool FollowerLink::add_round(const Round& round, const RoundInput& input, Reply& reply, size_t& bytes) {
    const std::string& name = round.query->name;
    Sent& sent = sent_[name];
    Task task{round.id, name, {}, {}, input};
    decltype(sent.slices) needed;
    for (const Slices& tap : input.history.taps) {
        std::vector<uint64_t>& ids = task.slices.emplace_back();
        for (const std::shared_ptr<const Slice>& slice : tap) {
            if (!sent.slices.contains(slice)) {
                if (bytes >= limits::reply_bytes) return false;
                bytes += slice->bytes;
                reply.slices.push_back({name, sent.slices[slice] = ++next_id_, *slice});
            }
            ids.push_back(needed[slice] = sent.slices.at(slice));
        }
    }
    sent.slices = std::move(needed);
    if (std::exchange(sent.query, round.query).lock() != round.query)
        task.definitions = definitions_for(*round.query, dataflow_.catalog());
    reply.tasks.push_back(std::move(task));
    return true;
}

}  // namespace decant::follow
