#include "cli/session.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <iostream>
#include <thread>

#include "cli/results.hpp"
#include "gramian/error.hpp"
#include "io/metadata.hpp"
#include "io/safetensors.hpp"
#include "options/reader.hpp"
#include "table/cells.hpp"

namespace gramian::cli {
namespace {

constexpr std::array<std::string_view, 6> kOtherFormats{".parquet", ".arrow", ".feather",
                                                        ".npy",     ".xlsx",  ".gz"};

bool is_same_file(const std::string& a, const std::string& b) {
  namespace fs = std::filesystem;
  if (a == "-") return false;
  if (b == "-") return is_same_file(a, "/dev/stdin");
  std::error_code unusable;  // such a path is reported when it is opened
  if (fs::exists(a, unusable)) return fs::is_regular_file(a, unusable) && fs::equivalent(a, b, unusable);
  return fs::absolute(a, unusable).lexically_normal() == fs::absolute(b, unusable).lexically_normal();
}

}  // namespace

Session::Session(Arguments given, std::shared_ptr<const Job> job)
    : arguments_(std::move(given)), job_(std::move(job)), progress_(job_->is_leader() && !arguments_.quiet) {
  const auto piped = std::count(arguments_.data.begin(), arguments_.data.end(), "-");
  if (piped > 1) throw OptionError("standard input can be read only once");
  if (piped > 0 && job_->size() > 1) throw OptionError("under mpirun, the data must be in files");
  if (job_->is_leader()) check_paths();
  const std::string extension = folded(std::filesystem::path(arguments_.output).extension().native());
  if (std::ranges::count(kOtherFormats, extension) > 0) {
    warn(fmt::format("{} holds plain CSV, whatever its name says", shown(arguments_.output)));
  }
  if (job_->size() > 1 && is_bound_by_launcher()) {
    note("each rank is bound to some of its machine's cores; if others are idle, give mpirun --bind-to none");
  }
}

void Session::check_paths() const {
  const Arguments& given = arguments_;
  std::vector<std::string> inputs = given.data;
  for (const char* name : {"landmarks", "grid"}) {
    if (given.settings.contains(name)) inputs.push_back(given.settings.at(name));
  }
  std::vector<std::string> written;
  if (!given.choice.needs_target) written.push_back(given.output);
  const bool is_model_read = given.command == Command::predict || given.command == Command::explain ||
                             given.command == Command::info;
  if (given.model) (is_model_read ? inputs : written).push_back(*given.model);
  for (const auto& path : {given.row_weights, given.loadings, given.effects, given.report}) {
    if (path) written.push_back(*path);
  }
  const bool report_replaces_text = given.command == Command::info && given.report == "-";
  if (std::count(written.begin(), written.end(), "-") > 1 && !report_replaces_text) {
    throw OptionError("only one result can go to standard output; pass -o FILE");
  }
  if (given.model && !is_model_read && !given.overwrite && detail::holds_other_than_model(*given.model)) {
    throw OptionError(
        fmt::format("--model {}: that file is not a model, and would be overwritten; choose another name, or "
                    "pass --overwrite",
                    *given.model));
  }
  if (given.overwrite) inputs.clear();
  for (const std::string& path : written) {
    if (std::ranges::any_of(inputs, [&](const std::string& input) { return is_same_file(path, input); })) {
      throw OptionError(fmt::format("{} is named twice, and would be overwritten", path));
    }
    if (path != "-") inputs.push_back(path);
    // Opening and closing a named pipe would end its reader.
    std::error_code unusable;
    if (!std::filesystem::is_fifo(path, unusable)) Outputs().open(path);
  }
}

Settings Session::settings() const { return {arguments_.settings.begin(), arguments_.settings.end()}; }

Resources Session::own_resources() const {
  Resources resources = resources_from(settings());
  if (const int sharers = job_->neighbours(); sharers > 1) {
    const Platform machine = platform();
    const int cores_each = std::max(1, static_cast<int>(std::thread::hardware_concurrency()) / sharers);
    resources.memory = resources.memory.value_or(machine.memory / sharers);
    resources.n_jobs = resources.n_jobs.value_or(std::min(machine.threads, cores_each));
  }
  return resources;
}

Resources Session::fit_resources() {
  Resources resources = own_resources();
  resources.progress = [this](std::string_view stage, double done) {
    progress_.show(stage, done);
    return true;
  };
  if (job_->size() == 1) return resources;
  resources.cluster = job_;
  // The budget decides between routes, and all ranks must take the same one.
  const auto own = static_cast<double>(resources.memory.value_or(platform().memory));
  const std::vector<double> budgets = job_->gather({&own, 1});
  resources.memory = static_cast<std::size_t>(*std::min_element(budgets.begin(), budgets.end()));
  return resources;
}

std::unique_ptr<Table> Session::open(const std::string& path, const Schema& trained) {
  TableFormat format = arguments_.format;
  if (format.gap_codes.empty()) format.gap_codes = trained.gap_codes;
  const ColumnChoice& choice = arguments_.choice;
  for (const auto* items : {&choice.columns, &choice.ignore, &choice.categorical, &choice.targets,
                            &choice.weights, &choice.id, &choice.exposure, &choice.groups, &choice.time}) {
    for (const std::string& item : *items) {
      format.named_columns = joined(format.named_columns, detail::split_trimmed(item, ','));
    }
  }
  if (!trained.headerless_width) {
    format.model_columns = column_names(trained);
    format.named_columns = joined(format.named_columns, trained.targets);
  }
  for (const Schema::Column& column : trained.columns) {
    if (column.clock && !column.clock->zone.empty()) format.model_zones[column.name] = column.clock->zone;
  }
  format.was_headerless = trained.headerless_width.has_value();
  format.trained_thousands = trained.thousands;
  format.expects_libsvm = trained.first_index.has_value();
  std::unique_ptr<Table> table = open_table(Input::open(path), format);
  for (const std::string& text : table->heading().notes) note(text);
  return table;
}

void Session::close(const Table& table) {
  const std::optional<Remainder>& rest = table.remainder();
  if (!rest) return;
  rest->has_numbers ? warn(detail::is_utf8(rest->message) ? rest->message : shown(rest->message))
                    : note(rest->message);
}

void Session::note(const std::string& text) { notes_.push_back(detail::is_utf8(text) ? text : shown(text)); }

CsvWriter Session::open_csv(const std::string& path, const std::vector<std::string>& header) {
  progress_.clear();
  return {*job_, outputs_, path, header};
}

std::vector<std::string> Session::label_names(const Heading& heading, const Roles& roles) const {
  std::vector<std::string> names;
  if (arguments_.policy.line_numbers) names.emplace_back("line");
  for (const Index column : roles.id) {
    const std::string& name = heading.names[column];
    names.push_back(name == std::to_string(column + 1) ? (roles.id.size() > 1 ? "id_" + name : "id") : name);
  }
  return names;
}

void Session::count_rows(const RowLabels& labels) {
  rows_read_ += std::ssize(labels.kept);
  rows_dropped_ += std::count(labels.kept.begin(), labels.kept.end(), false);
}

void Session::conclude(Report report) {
  std::array<double, 2> rows{static_cast<double>(rows_read_), static_cast<double>(rows_dropped_)};
  job_->sum(rows);  // which also shows that no rank has failed
  for (std::string& note : pool_words(*job_, notes_)) report.note(std::move(note));
  warnings_ = pool_words(*job_, warnings_);
  if (!job_->is_leader()) return;

  report.set("rows_read", static_cast<std::int64_t>(rows[0]));
  if (arguments_.policy.drop_missing) report.set("rows_dropped", static_cast<std::int64_t>(rows[1]));
  if (rows[1] > 0) {
    report.warn(Warning::Kind::data,
                fmt::format("dropped {:.0f} of {:.0f} rows for missing cells", rows[1], rows[0]));
  }
  if (job_->size() > 1) report.set("processes", std::int64_t{job_->size()});
  for (std::string& warning : warnings_) report.warn(Warning::Kind::data, std::move(warning));
  if (arguments_.report) outputs_.open(*arguments_.report).write(report.to_json() + "\n");
  outputs_.commit();

  progress_.clear();
  if (!arguments_.quiet) {
    std::cerr << report;
    return;
  }
  for (const Warning& warning : report.warnings()) std::cerr << "warning: " << warning.message << '\n';
}

}  // namespace gramian::cli
