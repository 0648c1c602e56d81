#include "daemon/control/control_session.h"

#include <fmt/format.h>

#include "daemon/control/backup.h"
#include "daemon/control/export.h"
#include "daemon/control/feed.h"
#include "daemon/control/tail.h"
#include "daemon/follow/follower_link.h"
#include "engine/base/buffers.h"
#include "lang/lexis.h"

namespace decant {
namespace {

class ControlSession final : public Session, public std::enable_shared_from_this<ControlSession> {
public:
    ControlSession(const ControlContext& context, Link& link, Role role)
        : context_(context), link_(link), role_(role) {}

    void receive(std::string_view bytes) override {
        if (feed_) {
            feed_->receive(bytes);
            return report_held();
        }
        if (is_sending() || refused_) return;
        unread_ += bytes;
        read_statements();
    }

    void end_of_input() override {
        input_ended_ = true;
        read_statements();
    }

    void shed(const std::string& why) override {
        refused_ = true;
        if (const auto feed = std::exchange(feed_, nullptr)) feed->abandon(why);
        free_buffer(unread_);
        free_buffer(statement_);
        turn_away(link_, "limit", why);
    }

    void review() override {
        if (backup_) backup_->review();
        if (follower_) follower_->review();
    }

    void caught_up() override {
        if (backup_) return backup_->resume();
        if (tail_) tail_->report_gap();
        return is_sending() ? context_.host.on_room() : read_statements();
    }

private:
    [[nodiscard]] bool is_sending() const { return tail_ || export_ || backup_; }
    [[nodiscard]] bool takes_statements() const { return !is_sending() && !feed_ && !refused_; }

    void report_held() {
        link_.hold(bytes_taken_by(unread_) + bytes_taken_by(statement_) + (feed_ ? feed_->held_bytes() : 0));
    }

    void read_statements() {
        // A FLUSH reads from other connections, which must not get this one shed in the middle of its statement.
        link_.hold(0);
        const std::string input = std::exchange(unread_, {});
        std::string_view rest = input;
        while (!rest.empty() && takes_statements() && link_.unsent() < limits::reply_bytes) {
            const size_t end = splitter_.scan(rest);
            const std::string_view piece = end > 0 ? rest.substr(0, end) : rest;
            rest.remove_prefix(piece.size());
            append_to_statement(piece);
            if (end > 0) end_statement();
        }
        if (feed_) feed_->receive(rest);
        if (takes_statements()) unread_ = rest;
        report_held();
        // A client that does not read its replies is not read either.
        link_.pause_reading(!unread_.empty());
        if (input_ended_ && unread_.empty() && !is_sending()) finish_input();
    }

    void append_to_statement(std::string_view piece) {
        if (too_long_) return;
        statement_ += piece;
        // SCRIPT doubles every quote of the text it carries.
        too_long_ = statement_.size() > 2 * limits::statement_bytes;
        if (!too_long_) return;
        free_buffer(statement_);
        reply(failure({"limit", fmt::format("the statement is longer than {} bytes", limits::statement_bytes)}));
    }

    void end_statement() {
        const std::string whole = std::exchange(statement_, {});
        if (std::exchange(too_long_, false)) return;
        // Lines count from the one on which the statement, or the comment above it, starts.
        const size_t line_start = whole.find_last_of('\n', whole.find_first_not_of(" \t\r\n")) + 1;
        run(std::string_view(whole).substr(line_start));
    }

    void run(std::string_view statement) {
        const auto commands = bind_as(role_, context_.runtime.executor, statement, Sender::connection);
        if (!commands) return reply(failure(commands.error(), statement));
        if (commands->empty()) return reply({{"ok", true}});
        const Command& command = commands->front();
        if (const auto* script = std::get_if<command::Script>(&command))
            return reply(run_script(context_, role_, script->text));
        if (const auto* tail = std::get_if<command::Tail>(&command)) return start_tail(*tail);
        if (const auto* tuner = std::get_if<command::Tuner>(&command)) return answer_follower(tuner->message);
        if (const auto* request = std::get_if<command::Export>(&command)) {
            export_ = start_export(context_.runtime.dataflow, *request, link_);
            return;
        }
        if (std::holds_alternative<command::Backup>(command)) {
            backup_ = BackupSender::start(context_.host, link_);
            return;
        }
        const Json outcome = run_command(context_, command, statement);
        reply(outcome);
        if (const auto* feed = std::get_if<command::Feed>(&command)) {
            // What follows is readings, and no statements.
            refused_ = outcome["ok"] == false;
            if (refused_) return link_.finish();
            feed_ = std::make_unique<Feed>(context_.runtime.dataflow, feed->stream);
            link_.carry_readings();
        }
    }

    void answer_follower(std::string_view message) {
        if (!follower_) follower_ = std::make_unique<follow::FollowerLink>(context_.runtime.dataflow, link_.peer());
        const Result<std::string> answer = follower_->exchange(message);
        reply(answer ? Json{{"ok", true}, {"bytes", answer->size()}} : failure(answer.error()));
        if (answer) link_.send(*answer);
    }

    void start_tail(const command::Tail& tail) {
        Sharing& sharing = context_.sharing;
        Json answer{{"ok", true}};
        if (const auto since = sharing.start_of(tail))
            answer["complete"] = !same_name(tail.name, rejects_stream) && sharing.has_rows_since(tail.name, *since);
        reply(answer);
        tail_ = std::make_shared<Tail>(link_);
        sharing.subscribe(tail, tail_);
    }

    void finish_input() {
        follower_.reset();
        if (const auto feed = std::exchange(feed_, nullptr)) return answer_when_durable(feed->finish());
        if (awaits_log_) return;
        if (const std::string cut = std::exchange(statement_, {}); gap_length(cut) < cut.size()) {
            // The statement may have been cut anywhere, so it is not run.
            reply(failure({"syntax", "the input ended inside a statement", "end every statement with ';'"}));
        }
        link_.finish();
    }

    void answer_when_durable(const Status& fed) {
        awaits_log_ = true;
        context_.host.when_durable([alive = weak_from_this(), fed] {
            const auto session = alive.lock();
            if (!session) return;
            session->reply(fed ? Json{{"ok", true}} : failure(fed.error()));
            session->link_.finish();
        });
    }

    void reply(const Json& json) { link_.send(line_of(json)); }

    const ControlContext& context_;
    Link& link_;
    Role role_;
    std::string unread_;
    StatementSplitter splitter_;
    std::string statement_;
    bool too_long_ = false;
    bool refused_ = false;
    bool input_ended_ = false;
    bool awaits_log_ = false;
    std::shared_ptr<Tail> tail_;
    std::shared_ptr<Subscriber> export_;
    std::unique_ptr<Feed> feed_;
    std::shared_ptr<BackupSender> backup_;
    std::unique_ptr<follow::FollowerLink> follower_;
};

}  // namespace

std::shared_ptr<Session> make_control_session(const ControlContext& context, Link& link, Role role) {
    return std::make_shared<ControlSession>(context, link, role);
}

}  // namespace decant
