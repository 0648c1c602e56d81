// The limit of every buffer and table. docs/reference/limits.md says what happens at each; a test keeps the two in
// step. Those that are not constant can be set, before anything runs.
#pragma once

#include <cstddef>

namespace decant::limits {

// Input
inline size_t line_bytes = 1'048'576;
constexpr size_t key_bytes = 1'024;
constexpr size_t batch_rows = 4'096;
inline size_t sensors = 200'000;
constexpr size_t held_readings = 65'536;
constexpr size_t unrecorded_rows = 65'536;
constexpr size_t layouts = 8;
constexpr size_t ignored_names = 32;
constexpr size_t reject_text_bytes = 1'024;
constexpr size_t lines_per_csv_row = 32;
constexpr size_t title_lines = 10'000;
constexpr size_t preview_bytes = 262'144;
constexpr size_t sorted_bytes = 67'108'864;
constexpr size_t sorted_sensors = 10'000'000;
constexpr size_t sorted_rejects = 100'000;

// Statements
inline size_t statement_bytes = 1'048'576;
inline size_t nesting = 32;
constexpr size_t expression_terms = 1'000;
constexpr size_t columns = 1'000;
constexpr size_t stages = 100;
constexpr size_t joins = 255;
constexpr size_t goal_terms = 16;
constexpr size_t query_depth = 16;
inline size_t objects = 1'000;
constexpr size_t table_bytes = 67'108'864;
constexpr size_t table_row_bytes = 4'194'304;
constexpr size_t table_cells = 2'000'000;
constexpr size_t shown_table_rows = 10'000;
constexpr size_t made_text_bytes = 16'384;

// State of one stage
constexpr size_t window_rows = 1'000'000;
constexpr size_t window_panes = 100'000;
inline size_t open_panes = 32'000'000;
inline size_t stored_rows = 32'000'000;
constexpr size_t judged_rows = 4'000'000;
inline size_t exact_values = 4'194'304;
constexpr size_t exact_window_values = 512;
constexpr size_t exact_pane_values = 64;
constexpr size_t noted_losses = 200'000;
constexpr size_t empty_windows = 100'000;
constexpr size_t waiting_panes = 500'000;
constexpr size_t departed_counters = 200'000;
constexpr size_t bridged_rows = 10'000;
constexpr size_t undecided_rows = 4'096;
constexpr size_t line_gaps = 8;
constexpr size_t awaiting_rows = 1'000'000;
constexpr size_t size_changes = 64;
constexpr size_t kept_responses = 1'024;
constexpr size_t filled_rows = 1'000;
constexpr size_t spectrum_prime = 4'099;
constexpr size_t repair_rows = 255;
constexpr size_t neighbours = 12;
constexpr size_t twin_readings = 256;
constexpr size_t presence_epochs = 256;

// One query
inline size_t query_bytes = 134'217'728;
inline size_t reading_micros = 1'000;
constexpr size_t recent_bytes = 524'288;

// One model
constexpr size_t predictors = 32;
constexpr size_t predictor_levels = 32;
constexpr size_t training_cells = 16'000'000;
constexpr size_t kept_fits = 8'192;

// Tuning of one query
constexpr size_t mirror_bytes = 67'108'864;
constexpr size_t mirror_pieces = 1'024;
constexpr size_t replays = 100'000;
constexpr size_t front_points = 32;
constexpr size_t compared_readings = 256;
constexpr size_t noted_tunings = 200'000;
constexpr size_t proof_steps = 2'000;

// Daemon
inline size_t connections = 1'000;
constexpr size_t subscriber_bytes = 8'388'608;
constexpr size_t all_subscribers_bytes = 134'217'728;
constexpr size_t crowded_subscriber_bytes = 262'144;
constexpr size_t reply_bytes = 1'048'576;
constexpr size_t shown_sensors = 1'000;
constexpr size_t cause_series = 10'000;
constexpr size_t undecoded_reads = 4;
constexpr size_t unfinished_bytes = 100'663'296;
constexpr size_t datagram_queue_bytes = 8'388'608;
constexpr size_t all_mirrors_bytes = 268'435'456;
constexpr size_t sink_bytes = 33'554'432;
constexpr size_t spool_bytes = 268'435'456;
constexpr size_t log_bytes = 67'108'864;
constexpr size_t unwritten_log_bytes = 33'554'432;
constexpr size_t greeting_bytes = 4'096;
constexpr size_t greeting_seconds = 10;
constexpr size_t follower_seconds = 5;
constexpr size_t http_header_bytes = 16'384;
constexpr size_t http_body_bytes = 33'554'432;
constexpr size_t http_idle_seconds = 120;
constexpr size_t watched_files = 2'000;
constexpr size_t source_offsets = 250'000;
constexpr size_t mqtt_batch_bytes = 4'194'304;

// History
inline size_t history_bytes = 1'073'741'824;

}  // namespace decant::limits
