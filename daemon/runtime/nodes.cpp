#include "daemon/runtime/nodes.h"

namespace decant {
namespace {

std::unique_ptr<Pipeline> start(const std::shared_ptr<const Plan>& plan, Receiver& output, RowRejects& rejects) {
    return std::move(*Pipeline::instantiate(plan, plan->starting_parameters(), {}, output, rejects));
}

}  // namespace

RunningStream::RunningStream(const std::shared_ptr<const StreamSpec>& spec, const WallClock& wall, RejectQueue* rejects)
    : inlet(spec), ledger(spec->name, "", rejects), gate(*spec, readers, ledger), publisher(plain_plan(*spec), wall) {}

void RunningStream::subscribe(const std::shared_ptr<Subscriber>& subscriber, const EncodeOptions& options) {
    publisher.add(subscriber, options);
    if (tail_) return;
    tail_ = start(plain_plan(*spec()), publisher, tail_ledger_);
    readers.set_observer(tail_.get());
}

void RunningStream::drop_idle_tail() {
    if (!tail_ || publisher.subscribers() > 0) return;
    readers.set_observer(nullptr);
    tail_.reset();
    tail_ledger_ = {"", "", nullptr};
}

RunningQuery::RunningQuery(std::shared_ptr<const QuerySpec> definition, const Sources& sources, Publisher output,
                           Ledger account)
    : spec(std::move(definition)),
      ledger(std::move(account)),
      publisher(std::move(output)),
      pipeline(start(spec->plan, readers, ledger)) {
    publisher.follow(spec->plan);
    readers.set_observer(&publisher);
    for (const Pipeline::Input& input : pipeline->branch_inputs())
        inputs_.emplace_back(&sources(input.source), input.receiver);
    inputs_.emplace_back(&sources(spec->source), pipeline.get());
    for (const auto& [source, input] : inputs_) source->add(*input);
}

void RunningQuery::stop() {
    Progress last = inputs_.back().first->progress();
    last.flush = true;
    pipeline->advance(last);
    for (const auto& [source, input] : inputs_) source->remove(*input);
}

}  // namespace decant
