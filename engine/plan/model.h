// A model as the language and the daemon see it. What a fit is, only `cleaning/` knows.
#pragma once

#include <functional>
#include <memory>

#include "engine/data/time.h"
#include "engine/plan/method.h"

namespace decant {

struct Fit;
using FitOrError = Result<std::shared_ptr<const Fit>>;

// A model's fits, each for the rows from some time on. So a row gets the same fit however long that took to make.
// Any thread may use it.
class FitStore {
public:
    struct Found {
        bool is_ready = true;
        std::shared_ptr<const Fit> fit{};
    };

    FitStore() = default;
    FitStore(const FitStore&) = delete;
    FitStore& operator=(const FitStore&) = delete;
    virtual ~FitStore() = default;

    // `key` is empty unless there is a fit for each sensor. If `make` fails, the fit before it goes on.
    virtual void add(const std::string& key, Time from, size_t cells, std::function<FitOrError()> make) = 0;

    virtual Found find(const std::string& key, Time time, bool waits) = 0;

    // Promises that no fit will be added for a row up to this time.
    virtual void settle(Time time) = 0;
    [[nodiscard]] virtual Time settled() const = 0;

    // For as long as the reader is held, fits are kept for the rows from the last time that it was given.
    using Reader = std::function<void(Time)>;
    virtual Reader add_reader() = 0;
};

struct Variable {
    std::string name;
    std::string expression;
    bool is_text = false;
};

struct Model {
    std::string name;
    Variable target;
    std::vector<Variable> predictors;
    std::vector<std::string> keys;  // The sensor's keys, if there is a fit for each sensor.
    std::shared_ptr<FitStore> fits;
};

// A number of rows, or a time; or neither.
struct Extent {
    int64_t rows = 0;
    Duration time = 0;

    [[nodiscard]] bool is_set() const { return rows > 0 || time > 0; }
};

}  // namespace decant
