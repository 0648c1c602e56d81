// Posts a sink's rows, one request at a time, and gives up only those that are refused while others are taken.
#pragma once

#include <chrono>

#include "daemon/connectors/http/answer.h"
#include "daemon/connectors/http/secrets.h"
#include "daemon/connectors/http/witness_search.h"

namespace decant {

struct PostOptions {
    HttpClient::Headers headers{};
    size_t batch_rows = 5'000;
    bool gzip = false;
};

class HttpOutlet final : public Outlet {
public:
    HttpOutlet(const SinkConfig& config, PostOptions options);

    void look_into(const Backlog& backlog) override { backlog_ = &backlog; }
    Result<Receipt> deliver(const Chunk& chunk) override;

private:
    using Clock = std::chrono::steady_clock;

    // A request, and what came of it.
    struct Attempt {
        enum class Outcome : uint8_t {
            taken,         // But for those that are `dropped`.
            some_refused,  // It is not known which.
            each_refused,
        };

        SpoolPlace start{};
        SpoolPlace end{};
        bool ends_chunk = false;
        uint64_t rows = 0;  // Without quality records, and without those that are withheld.
        uint64_t withheld = 0;
        Outcome outcome = Outcome::taken;
        uint64_t dropped = 0;
        int64_t status = 0;
        std::string fault{};
    };

    Result<Receipt> deliver_first(const Chunk& chunk);
    Result<Receipt> try_witness();
    // Sends the rows from `first` on, up to `end` or one that has gone ahead.
    Result<Attempt> post(const Chunk& chunk, const std::vector<std::string_view>& rows, uint64_t first, uint64_t end);
    // Fails unless the server has taken the rows, or may be blaming them.
    Result<HttpReply> send(const std::string& text);
    [[nodiscard]] std::string fault_in(const ServerAnswer& answer) const;
    // Would the server take a changed row for one more reading?
    Result<bool> is_hub();
    [[nodiscard]] uint64_t end_of_batch(const Chunk& chunk, uint64_t rows) const;
    [[nodiscard]] bool is_proven_bad(const Attempt& attempt) const;
    Receipt settle(const Attempt& attempt, uint64_t lost);

    std::string place_;
    PostOptions options_;
    HttpClient client_;
    RequestSecrets secrets_;
    const Backlog* backlog_ = nullptr;

    uint64_t first_chunk_ = 0;
    size_t batch_rows_ = options_.batch_rows;
    bool has_size_limit_ = false;
    bool counts_dropped_ = false;  // The last refusal said how many rows were bad.
    // The last batch that was refused, while each of its rows so far has been taken since.
    std::optional<Attempt> suspect_batch_;
    std::optional<WitnessSearch> search_;
    // The rows before it are bad if they are refused now, for so many more requests.
    SpoolPlace witness_;
    size_t verdicts_left_ = 0;

    bool has_met_hub_ = false;
    Error last_refusal_;
    Clock::time_point not_before_;
    Clock::time_point next_complaint_;
};

}  // namespace decant
