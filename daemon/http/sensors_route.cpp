#include "daemon/http/sensors_route.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "daemon/http/routes.h"
#include "daemon/reports/sensor_search.h"

namespace decant {
namespace {

// Leaves `choice` as it is if the parameter is empty.
template <class Choice>
Status read_choice(const HttpFields& query, const std::string& name, std::span<const std::string_view> names,
                   auto& choice) {
    if (query.get(name).empty()) return Ok{};
    const auto found = std::ranges::find(names, query.get(name));
    if (found == names.end()) return Error{"bad_option", fmt::format("{} is one of {}", name, fmt::join(names, ", "))};
    choice = static_cast<Choice>(found - names.begin());
    return Ok{};
}

Result<SensorQuestion> question_of(const HttpFields& query, const Catalog& catalog) {
    constexpr size_t longest_search = 2 * limits::key_bytes;
    SensorQuestion question{query.get("stream"), query.get("search")};
    if (!question.stream.empty() && !catalog.streams.contains(question.stream))
        return Error{"unknown_stream", "no stream " + quote(question.stream)};
    if (question.search.size() > longest_search)
        return Error{"bad_option", fmt::format("the search is longer than {} bytes", longest_search)};
    DECANT_TRY(read_choice<SensorCondition>(query, "condition", sensor_condition_names, question.condition));
    DECANT_TRY(read_choice<SensorOrder>(query, "order", sensor_order_names, question.order));
    DECANT_LET(offset, query.count_or("offset", 0, UINT32_MAX));
    DECANT_LET(limit, query.count_or("limit", question.limit, limits::shown_sensors));
    question.offset = offset;
    question.limit = limit;
    return question;
}

void search_on(ControlHost& host, std::shared_ptr<SensorSearch> search, std::function<void(HttpMessage)> reply) {
    host.post([&host, search = std::move(search), reply = std::move(reply)] {
        return search->step() ? search_on(host, search, reply) : reply(json_reply(200, search->reply()));
    });
}

}  // namespace

std::optional<HttpMessage> search_sensors(const ControlContext& context, const HttpMessage& request,
                                          std::function<void(HttpMessage)> reply) {
    const Runtime& runtime = context.runtime;
    const Result<SensorQuestion> question = question_of(request.query, runtime.dataflow.catalog());
    if (!question) return http_error(request, question.error().code == "unknown_stream" ? 404 : 400, question.error());
    search_on(context.host,
              std::make_shared<SensorSearch>(runtime.dataflow, runtime.system.health, context.host, *question),
              std::move(reply));
    return std::nullopt;
}

}  // namespace decant
