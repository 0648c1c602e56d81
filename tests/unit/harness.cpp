#include "tests/unit/harness.h"

#include <fmt/format.h>
#include <stdexcept>

#include "cleaning/model/fit.h"
#include "cleaning/model/model_file.h"
#include "cleaning/registry.h"
#include "daemon/runtime/fit_timeline.h"

namespace decant::testing {

namespace {

std::string model_of_w() {
    const Fit fit{.family = "linear",
                  .terms = {{.highest = 9}},
                  .coefficients = {20, 0.5},
                  .covariance = {0.01, 0, 0.01},
                  .error = 2,
                  .freedom = 100};
    return save_model({"m", {"v", "v"}, {{"w", "w"}}, {}, nullptr}, {{"", std::make_shared<Fit>(fit)}});
}

}  // namespace

Result<Compiled> try_compile(const std::string& script) {
    const auto read_file = [](const std::string& path) -> Result<std::string> {
        if (path.ends_with(".json")) return model_of_w();
        if (path == "gains.csv")
            return std::string("sensor,since,until,gain\ns0,,,1\ns0,1700000020,1700000050,2\ns1,1700000030,,3\n");
        return std::string("sensor,room\ns0,a\ns1,a\ns2,b\ns3,b\n");
    };
    Environment environment{cleaning_registry(), read_file};
    environment.make_fit_store = [] { return std::make_shared<FitTimeline>(nullptr); };
    DECANT_LET(commands, bind_script(script, {}, environment, Sender::script));
    Compiled compiled;
    for (const Command& command : commands) {
        if (const auto* create = std::get_if<command::CreateStream>(&command)) compiled.stream = create->stream;
        if (const auto* create = std::get_if<command::CreateQueries>(&command))
            compiled.plan = create->queries[0]->plan;
    }
    return compiled;
}

Compiled compile(const std::string& script) {
    const auto compiled = try_compile(script);
    if (!compiled) throw std::invalid_argument(compiled.error().text() + " in " + script);
    return *compiled;
}

void Transcript::reject(Reason reason, const std::function<std::string()>& /*detail*/, const Schema& /*schema*/,
                        const Batch& batch, size_t row) {
    rejects.insert(fmt::format("{} {} {}", reason_name(reason), batch.times[row], batch.keys->key(batch.sensors[row])));
}

Rig::Rig(const Compiled& compiled, Receiver& output, RowRejects& rejects, const Snapshots& from,
         const std::optional<Parameters>& parameters)
    : gate(*compiled.stream, readers, rejects) {
    if (!from.gate.empty() && !gate.restore(from.gate)) throw std::invalid_argument("the gate cannot be restored");
    auto made = Pipeline::instantiate(compiled.plan, parameters.value_or(compiled.plan->starting_parameters()),
                                      from.pipeline, output, rejects);
    if (!made) throw std::invalid_argument(made.error().text());
    pipeline = std::move(*made);
    readers.advance(gate.progress());
    for (const Pipeline::Input& input : pipeline->branch_inputs()) readers.add(*input.receiver, true);
    readers.add(*pipeline, true);
}

}  // namespace decant::testing
