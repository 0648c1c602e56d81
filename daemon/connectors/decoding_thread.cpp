#include "daemon/connectors/decoding_thread.h"

#include "engine/formats/format.h"

namespace decant {
namespace {

// Decodes a connection on the daemon's own thread.
class InlineSession final : public Session, private DataflowProxy {
public:
    InlineSession(const DecodeOptions& options, Link& link, Dataflow& dataflow, BacklogGatherer& gatherer)
        : DataflowProxy(dataflow), link_(link), gatherer_(gatherer), decoder_(make_decoder(options, *this)) {}

    void receive(std::string_view bytes) override {
        if (!decoder_) return;
        decoder_->feed(bytes);
        link_.hold(decoder_->held_bytes());
        dataflow().publish_events();
    }

    void shed(const std::string& why) override {
        if (const auto decoder = std::exchange(decoder_, nullptr)) decoder->abandon(why);
        dataflow().publish_events();
        turn_away(link_, "limit", why);
    }

    void end_of_input() override {
        if (!decoder_) return;
        decoder_->finish(Decoder::Ending::may_be_cut);
        gatherer_.release(this);
        dataflow().publish_events();
        link_.finish();
    }

private:
    void take(const RowBuilder& builder, const Batch& rows) override { gatherer_.take(builder.spec(), rows, this); }

    Link& link_;
    BacklogGatherer& gatherer_;
    std::unique_ptr<Decoder> decoder_;  // Null once it has been shed.
};

}  // namespace

// A session always gets the end of its input, and waits there for its jobs.
class DecodingThread::Client final : public Session {
public:
    Client(std::shared_ptr<DecodingThread> thread, DecodeOptions options, Link& its_link)
        : filtered_out(std::exchange(options.selection.filtered_out, own_filtered_out)),
          decoder(make_decoder(std::move(options), *thread)),
          link(its_link),
          thread_(std::move(thread)) {}

    void receive(std::string_view bytes) override {
        if (!bytes.empty() && decoder) thread_->submit(*this, bytes);
    }
    void end_of_input() override {
        if (decoder) thread_->submit(*this, {});
        thread_->gatherer_.release(this);
        link.finish();
    }
    void shed(const std::string& why) override {
        if (decoder) thread_->submit(*this, {}, why);
        decoder.reset();
        turn_away(link, "limit", why);
    }

    std::shared_ptr<uint64_t> own_filtered_out = std::make_shared<uint64_t>(0);
    std::shared_ptr<uint64_t> filtered_out;
    std::unique_ptr<Decoder> decoder;  // Null once it has been shed.
    Link& link;

private:
    std::shared_ptr<DecodingThread> thread_;
};

DecodingThread::DecodingThread(Network& network, Dataflow& dataflow, BacklogGatherer& gatherer)
    : network_(network),
      dataflow_(dataflow),
      gatherer_(gatherer),
      thread_(std::bind_front(&DecodingThread::work, this)) {}

void DecodingThread::submit(Client& client, std::string_view bytes, const std::string& refusal) {
    // So few bytes would take longer to hand over than to decode.
    constexpr size_t least_bytes = 8'192;
    Job job{&client, std::string(bytes), dataflow_.catalog().streams, dataflow_.arrival(), refusal};
    if (bytes.empty()) catch_up();
    const bool does_it_itself = jobs_.empty() && bytes.size() < least_bytes;
    if (does_it_itself) decode(job);
    {
        const std::scoped_lock lock(mutex_);
        jobs_.push_back(std::move(job));
        decoded_ += does_it_itself ? 1 : 0;
    }
    if (!does_it_itself) changed_.notify_all();
    catch_up(limits::undecoded_reads);
}

void DecodingThread::catch_up(size_t left) {
    std::unique_lock lock(mutex_);
    while (decoded_ > 0 || jobs_.size() > left) {
        changed_.wait(lock, [&] { return decoded_ > 0; });
        const Job job = std::move(jobs_.front());
        jobs_.pop_front();
        --decoded_;
        lock.unlock();
        job.client->link.hold(job.held_bytes);
        for (const auto& result : job.results) result();
        dataflow_.publish_events();
        lock.lock();
    }
}

void DecodingThread::work(const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), "decoding");
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [&] { return decoded_ < jobs_.size(); }) && !stop.stop_requested()) {
        Job& job = jobs_[decoded_];
        lock.unlock();
        decode(job);
        lock.lock();
        ++decoded_;
        changed_.notify_all();
        network_.post([self = weak_from_this()] {
            if (const auto thread = self.lock()) thread->catch_up(SIZE_MAX);
        });
    }
}

void DecodingThread::decode(Job& job) {
    job_ = &job;
    std::erase_if(streams_, [&](const auto& stream) {
        const auto present = job.streams.find(stream.first);
        return present == job.streams.end() || present->second != stream.second.builder.spec();
    });
    Client& client = *job.client;
    if (!job.refusal.empty())
        client.decoder->abandon(job.refusal);
    else if (job.bytes.empty())
        client.decoder->finish(Decoder::Ending::may_be_cut);
    else
        client.decoder->feed(job.bytes);
    job.held_bytes = client.decoder->held_bytes();
    if (const uint64_t more = std::exchange(*client.own_filtered_out, 0); more > 0 && client.filtered_out)
        job.results.emplace_back([count = client.filtered_out, more] { *count += more; });
    for (auto& [name, stream] : streams_) {
        const auto& ignored = stream.builder.ignored();
        if (std::exchange(stream.ignored_sent, ignored.size()) == ignored.size()) continue;
        job.results.emplace_back([this, stream_name = name, ignored] {
            for (const std::string& piece : ignored)
                if (RowBuilder* its = dataflow_.builder(stream_name)) its->note_ignored(piece);
        });
    }
}

RowBuilder* DecodingThread::builder(std::string_view stream) {
    const auto spec = job_->streams.find(stream);
    if (spec == job_->streams.end() || is_built_in(stream)) return nullptr;
    return &streams_.try_emplace(spec->first, spec->second).first->second.builder;
}

void DecodingThread::take(const RowBuilder& builder, const Batch& rows) {
    Stream& stream = streams_.at(builder.spec()->name);
    if (stream.original != rows.keys) {
        stream.original = rows.keys;
        stream.copy = std::make_shared<KeyTable>(SIZE_MAX);
        stream.keys_sent = 0;
    }
    // Rows that have waited for their quality records have a table of their own, in which ids are used again.
    if (rows.keys != builder.batch().keys) stream.original.reset();
    Batch batch = rows;
    std::vector<std::string> new_keys;
    if (!stream.original) batch.move_keys_to(stream.copy);
    for (; stream.original && stream.keys_sent < rows.keys->id_bound(); ++stream.keys_sent)
        new_keys.emplace_back(rows.keys->key(static_cast<SensorId>(stream.keys_sent)));
    batch.keys = stream.copy;
    job_->results.emplace_back(
        [this, client = job_->client, spec = builder.spec(), batch = std::move(batch), new_keys = std::move(new_keys)] {
            for (const std::string& key : new_keys) batch.keys->intern(key);
            gatherer_.take(spec, batch, client);
        });
}

void DecodingThread::reject_line(std::string_view stream, const Problem& problem, std::string_view raw) {
    job_->results.emplace_back([this, stream = std::string(stream), problem, raw = std::string(raw)] {
        dataflow_.reject_line(stream, problem, raw);
    });
}

void DecodingThread::pass_on(const std::string& sink, const Unmatched& messages) {
    job_->results.emplace_back([this, sink, messages] { dataflow_.pass_on(sink, messages); });
}

DecodingThreads::DecodingThreads(size_t count, Network& network, Dataflow& dataflow)
    : backlogs(dataflow), dataflow_(dataflow) {
    while (threads_.size() < count) threads_.push_back(std::make_shared<DecodingThread>(network, dataflow, gatherer));
}

std::shared_ptr<Session> DecodingThreads::make_session(DecodeOptions options, Link& link) {
    options.origin = link.peer();
    options.delivery = dataflow_.new_delivery() | delivery::connection;
    if (threads_.empty()) return std::make_shared<InlineSession>(options, link, dataflow_, gatherer);
    return std::make_shared<DecodingThread::Client>(threads_[connections_++ % threads_.size()], std::move(options),
                                                    link);
}

}  // namespace decant
