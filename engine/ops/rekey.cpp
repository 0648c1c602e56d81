#include "engine/base/text.h"
#include "engine/exec/operator.h"
#include "engine/ops/ops.h"

namespace decant {
namespace {

class Rekey final : public Operator {
public:
    struct Spec {
        Schema input;
        std::vector<size_t> fields;
    };
    static constexpr std::string_view quality_rule = "unchanged";
    static FrameId state_id(const Spec& spec) { return {"rekey", 1, fingerprint_of(spec.fields)}; }

    Rekey(const Spec& spec, const OperatorContext& context)
        : spec_(spec), rejects_(context.rejects), out_(spec.input, keys_.table()) {}

    void push(Batch& batch) override {
        taken_.clear();
        ids_.clear();
        for (uint32_t row = 0; row < batch.size(); ++row) {
            const SensorId id = new_id(batch, row);
            if (id == no_sensor) {
                lose_row(rejects_, spec_.input, batch, row, "sensors");
                continue;
            }
            taken_.push_back(row);
            ids_.push_back(id);
        }
        out_.append(batch, taken_);
        out_.sensors.swap(ids_);
        emit(out_);
    }

    void advance(const Progress& progress) override {
        next().advance(progress);
        if (progress.sweep) keys_.sweep();
    }
    // The rest of its key was in the row.
    void lose(const Loss& loss) override { next().lose({std::nullopt, loss.start, loss.end, 0}); }
    void persist(Archive& archive) override { archive(1, keys_); }
    [[nodiscard]] std::shared_ptr<KeyTable> new_keys() const override { return keys_.table(); }

private:
    // For each row anew, since an edit of a table may move a sensor to another group.
    SensorId new_id(const Batch& batch, size_t row) {
        key_ = batch.keys->key(batch.sensors[row]);
        for (const size_t field : spec_.fields) {
            const auto start = static_cast<ptrdiff_t>(key_.size());
            batch.columns[field].append_text(key_, row);
            std::replace(key_.begin() + start, key_.end(), '\0', ' ');
            key_ += '\0';
        }
        return key_.size() > 2 * limits::key_bytes ? no_sensor : keys_.table()->intern(key_);
    }

    const Spec& spec_;
    RowRejects& rejects_;
    KeyMapper keys_;
    Batch out_;
    std::vector<uint32_t> taken_;
    std::vector<SensorId> ids_;
    std::string key_;
};

}  // namespace

void add_rekey(Plan& plan, const std::vector<size_t>& fields) {
    Schema& schema = plan.output.schema;
    Rekey::Spec spec{schema, fields};
    std::vector<std::string> names;
    for (const size_t field : fields) {
        names.push_back(schema.fields[field].name);
        schema.keys.push_back(names.back());
    }
    plan.add<Rekey>("group", "BY " + join(names), std::move(spec), {Effect::Kind::compute});
}

}  // namespace decant
