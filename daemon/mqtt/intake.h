// Turns one source's messages into readings, and knows those that the broker sends a second time.
#pragma once

#include "daemon/mqtt/client.h"
#include "daemon/runtime/runtime.h"

namespace decant {

class MqttIntake {
public:
    struct Counts {
        uint64_t messages = 0;
        uint64_t bytes = 0;
        uint64_t repeats = 0;
    };

    // `name` is the same after a restart.
    MqttIntake(const MqttSourceConfig& config, std::string name, Runtime& runtime)
        : topic_(config.topic),
          stream_(config.decode.stream),
          name_(std::move(name)),
          runtime_(runtime),
          decoder_(Decoder::make(config.decode, runtime)) {}

    // The broker starts with what it has no acknowledgement for.
    void resume_session() { may_repeat_ = true; }
    void take(const std::vector<MqttMessage>& messages);
    [[nodiscard]] const Counts& counts() const { return counts_; }

private:
    [[nodiscard]] std::string noted(const std::string& subject, const Notes& changes) const;
    bool is_repeat(const MqttMessage& message, Notes& changes);

    std::string topic_;
    std::string stream_;
    std::string name_;
    Runtime& runtime_;
    std::unique_ptr<Decoder> decoder_;
    bool may_repeat_ = false;
    Counts counts_;
};

}  // namespace decant
