#include "cli/arguments.hpp"

#include <fmt/format.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <set>

#include "cli/commands.hpp"
#include "cli/job.hpp"
#include "cli/output.hpp"
#include "core/parse.hpp"
#include "gramian/error.hpp"
#include "options/reader.hpp"

namespace gramian::cli {
namespace {

using Setter = std::function<void(const std::string&)>;

// Declares the options of one command. All are read as text, in groups for --help.
class OptionList {
 public:
  OptionList(CLI::App& app, const char* group) : app_(app), group_(group) {}

  CLI::Option* value(const std::string& name, const char* type, const char* help, const Setter& set) {
    return app_.add_option_function<std::string>(name, set, help)->type_name(type)->group(group_);
  }
  template <class Text>
  CLI::Option* file(const std::string& name, const char* help, Text& path) {
    return value(name, "FILE", help, [&path](const std::string& text) { path = text; });
  }
  CLI::Option* columns(const std::string& name, const char* help, std::vector<std::string>& items) {
    const auto add = [&items](const CLI::results_t& given) {
      items = given;
      return true;
    };
    return app_.add_option(name, add, help)->type_name("COLUMNS")->take_all()->group(group_);
  }
  // Takes --name, --no-name and --name=false.
  void flag(const std::string& name, const char* help, const std::function<void(bool)>& set) {
    add_switch(fmt::format("{},!--no-{}", name, name.substr(2)), help, set);
  }
  void flag(const std::string& name, const char* help, bool& is_set) {
    add_switch(name, help, [&is_set](bool on) { is_set = on; });
  }

 private:
  // The library reads the value: versions of CLI11 differ in what they make of one that they do not know.
  void add_switch(const std::string& names, const char* help, const std::function<void(bool)>& set) {
    CLI::Option* option = app_.add_flag(names)->description(help)->group(group_);
    option->each([set, name = option->get_name()](const std::string& text) {
      const Settings given{{name, text}};
      set(detail::SettingsReader(given).flag(name).value_or(true));
    });
  }

  CLI::App& app_;
  const char* group_;
};

// One of the `allowed` characters, or its name, such as "tab".
char character(std::string_view option, const std::string& text, std::string_view allowed) {
  const std::map<std::string, std::string> words{{"tab", "\t"},  {"\\t", "\t"},      {"space", " "},
                                                 {"comma", ","}, {"semicolon", ";"}, {"point", "."}};
  const std::string& mark = words.contains(text) ? words.at(text) : text;
  if (mark.size() != 1 || allowed.find(mark[0]) == std::string_view::npos) {
    throw OptionError(fmt::format("{} \"{}\": must be one of the characters [{}]", option, text, allowed));
  }
  return mark[0];
}

std::int64_t line_count(std::string_view option, const std::string& text, std::int64_t least) {
  const std::int64_t count = detail::parse_exactly<std::int64_t>(text).value_or(-1);
  if (count < least) throw OptionError(fmt::format("{} {}: must be a number of lines", option, text));
  return count;
}

// FIRST-LAST, either of which may be left out.
void read_line_range(const std::string& text, TableFormat& format) {
  const std::size_t dash = std::min(text.find('-'), text.size());
  const auto first = dash == 0 ? 1 : detail::parse_exactly<std::int64_t>(text.substr(0, dash)).value_or(0);
  if (dash + 1 < text.size()) {
    format.last_line = detail::parse_exactly<std::int64_t>(text.substr(dash + 1)).value_or(0);
  }
  if (dash == text.size() || first < 1 || format.last_line.value_or(first) < first) {
    throw OptionError(fmt::format("--lines {}: must be a range such as 4-1186 or 4-, counted from 1", text));
  }
  format.skip = first - 1;
}

double share_in(std::string_view option, const std::string& text) {
  const double share = detail::parse_exactly<double>(text).value_or(0);
  if (!(share > 0 && share < 1)) {
    throw OptionError(fmt::format("{} {}: must be between 0 and 1", option, text));
  }
  return share;
}

void add_format_options(CLI::App& app, Arguments& arguments) {
  TableFormat& format = arguments.format;
  OptionList options(app, "Text format (worked out from the file unless given)");
  options.value("--encoding", "NAME", "Such as windows-1252 or utf-16; default: UTF-8",
                [&](const std::string& text) { format.encoding = text; });
  options.value("--delimiter", "CHAR", "One of , ; | : tab space", [&](const std::string& text) {
    format.delimiter = character("--delimiter", text, ",;|:\t ");
  });
  options.value("--decimal", "CHAR", "The decimal mark: . or ,",
                [&](const std::string& text) { format.decimal = character("--decimal", text, ".,"); });
  options.value("--thousands", "CHAR", "The thousands separator, if any: , . ' or space",
                [&](const std::string& text) { format.thousands = character("--thousands", text, ",.' "); });
  options.value("--date-format", "FORMAT", "Of dates whose form is in doubt, such as %d/%m/%Y",
                [&](const std::string& text) { arguments.policy.use.date_format = text; });
  options.flag("--header", "Whether the first line holds names",
               [&](bool header) { format.header = header; });
  options.value(
      "--header-lines", "COUNT", "The lines of a header with units or several levels",
      [&](const std::string& text) { format.header_lines = line_count("--header-lines", text, 1); });
  CLI::Option* skip =
      options.value("--skip", "COUNT", "Lines to pass over first",
                    [&](const std::string& text) { format.skip = line_count("--skip", text, 0); });
  options
      .value("--lines", "FIRST-LAST", "Read only these lines, the header among them",
             [&](const std::string& text) { read_line_range(text, format); })
      ->excludes(skip);
  options
      .columns("--na-values", "A code for a missing cell, such as -99.99; repeat it for more",
               format.gap_codes)
      ->type_name("CODE");
  options.value(
      "--first-index", "0|1", "Of a LIBSVM file's columns; default: the model's, or 1 unless a 0 occurs",
      [&](const std::string& text) { arguments.first_index = character("--first-index", text, "01") - '0'; });
}

bool reads_model(Command command) { return command == Command::predict || command == Command::explain; }

bool has_target(Command command) { return command == Command::fit || command == Command::classify; }

void add_missing_option(OptionList& options, Command command, Arguments& arguments) {
  const bool can_impute = command != Command::bounds;
  const auto set = [&arguments, command, can_impute](const std::string& text) {
    if (text != "error" && text != "drop" && !(can_impute && text == "impute")) {
      throw OptionError(
          fmt::format("--missing {}: must be error or drop{}", text, can_impute ? ", or impute" : ""));
    }
    arguments.missing = text;
    arguments.policy.drop_missing = text != "error";  // under impute, for want of a target or a weight
    arguments.policy.keeps_gaps = text == "impute";
    if (text != "drop" && can_impute && !reads_model(command)) arguments.settings["missing"] = text;
  };
  options.value("--missing", can_impute ? "error|drop|impute" : "error|drop",
                can_impute ? "What to do about a row with a missing cell; default: impute, if the model can"
                           : "What to do about a row with a missing cell; default: error",
                set);
}

void add_column_options(CLI::App& app, Command command, Arguments& arguments) {
  OptionList options(app, "Columns (names, numbers from 1 or ranges, separated by commas)");
  ColumnChoice& choice = arguments.choice;
  if (has_target(command)) {
    options.columns("--target", "What to predict; needed for all but LIBSVM files", choice.targets);
  }
  if (command == Command::fit || command == Command::predict) {
    options
        .columns("--exposure",
                 command == Command::fit ? "What each target is a total over, such as years insured"
                                         : "Predict the total over this, in place of the rate",
                 choice.exposure)
        ->type_name("COLUMN");
  }
  if (has_target(command) || command == Command::pca || command == Command::outliers) {
    options
        .columns("--groups", "Rows of one group are dependent; the model is judged on new groups",
                 choice.groups)
        ->type_name("COLUMN");
    options.columns("--time", "When each row was observed; the model is judged on later rows", choice.time)
        ->type_name("COLUMN");
  } else if (command == Command::predict) {
    options.columns("--groups", "Add the effect of each group that the fit saw", choice.groups)
        ->type_name("COLUMN");
    options.columns("--time", "For a model whose time was no column of its own", choice.time)
        ->type_name("COLUMN");
  }
  options.columns(
      "--columns",
      reads_model(command) ? "The model's columns in its order, if names do not match" : "Use only these",
      choice.columns);
  options.columns("--ignore", "Use all but these", choice.ignore);
  if (!reads_model(command)) {
    options.columns("--categorical", "These hold levels, even if they are numbers or look like ids",
                    choice.categorical);
    options.flag("--categorize-text", "So does every column of words", choice.text_is_categorical);
  }
  if (!reads_model(command) && command != Command::bounds) {
    options.columns("--weights", "A row of weight 2 counts as two rows", choice.weights)->type_name("COLUMN");
  }
  if (command != Command::bounds && command != Command::explain) {
    options.columns("--id", "Copy these to each output that has a row for each input row", choice.id);
    options.flag("--line-numbers", "Start each row of the output with its line in the input",
                 arguments.policy.line_numbers);
  }
  add_missing_option(options, command, arguments);
}

void add_output_options(CLI::App& app, Command command, Arguments& arguments) {
  OptionList options(app, "Output");
  if (!has_target(command)) options.file("-o,--output", "Default: standard output", arguments.output);
  const bool weighs_rows = command == Command::gram || command == Command::pca || has_target(command);
  const bool has_graph = command == Command::embed || command == Command::cluster;
  if (weighs_rows || has_graph || command == Command::outliers) {
    options.file("--model", "Save the model", arguments.model)->required(has_target(command));
  }
  if (weighs_rows) {
    options.file("--row-weights", "Write how much each row counted, from 0 (set aside) to 1",
                 arguments.row_weights);
  }
  if (command == Command::gram || command == Command::pca) {
    options.file("--loadings", "Write each column's loadings on the factors or the components",
                 arguments.loadings);
  }
  if (command == Command::pca || command == Command::outliers || command == Command::predict) {
    options.flag("--contributions", "Add each column's share in how unusual the row is",
                 arguments.contributions);
  }
  if (command == Command::pca || command == Command::predict) {
    options.flag("--outlier-score", "Add PCA's squared reconstruction error in feature space",
                 arguments.outlier_score);
    options.flag("--distances",
                 "Add PCA's score and orthogonal distances, and a flag for rows beyond a limit",
                 arguments.distances);
    options.flag("--pre-images", "Add each row denoised: as rebuilt from its PCA scores",
                 arguments.pre_images);
  }
  if (command == Command::pca || has_graph || command == Command::predict) {
    options.flag("--cell-weights", "Add how much each cell counts, from 0 (wild or missing) to 1",
                 arguments.cell_weights);
  }
  if (command == Command::predict) {
    options.flag("--return-std", "Add the standard deviation of each target about its prediction",
                 arguments.deviations);
    options.value(
        "--coverage", "SHARE", "Of the intervals of a model that has them; default: 0.9",
        [&arguments](const std::string& text) { arguments.coverage = share_in("--coverage", text); });
  }
  if (command == Command::explain) {
    options.file("--effects", "Write the mean prediction at each of some values of each column",
                 arguments.effects);
  }
  options.file("--report", "Write the summary as JSON", arguments.report);
  options.flag("--overwrite", "Let an output replace an input, or the model a file that is no model",
               arguments.overwrite);
  if (command != Command::info) options.flag("-q,--quiet", "Print only warnings and errors", arguments.quiet);
}

std::string wrapped(std::string text) {
  constexpr std::size_t kWidth = 76;
  for (std::size_t start = 0; text.size() - start > kWidth; text[start++] = '\n') {
    start = text.rfind(' ', start + kWidth);
  }
  return text;
}

void add_settings(CLI::App& app, const CommandDefinition& definition, Arguments& arguments) {
  OptionList options(app, "Computation");
  // It is read before MPI starts, and so before the other arguments.
  app.add_flag("--apart")
      ->description("Under mpirun, each rank does a job of its own")
      ->disable_flag_override()
      ->group("Computation");
  if (definition.command == Command::classify) {
    options.value("--class-weight", "LIST",
                  "Factors on the classes' probabilities, such as fraud=20; or balanced",
                  [&arguments](const std::string& text) { arguments.class_weight = text; });
  }
  if (definition.settings == nullptr) return;
  for (const OptionHelp& setting : definition.settings()) {
    if (setting.name == "missing") continue;  // it is among the options of the columns
    const auto set = [&arguments, name = setting.name](const std::string& text) {
      arguments.settings[name] = text;
    };
    const std::string help =
        wrapped(setting.text + (setting.fallback.empty() ? "" : "; default: " + setting.fallback));
    if (setting.value.empty()) {
      options.flag(option_name(setting.name), help.c_str(), [set](bool on) { set(on ? "true" : "false"); });
    } else {
      options.value(option_name(setting.name), setting.value.c_str(), help.c_str(), set);
    }
  }
}

void add_command(CLI::App& program, const CommandDefinition& definition, Arguments& arguments) {
  CLI::App& app = *program.add_subcommand(definition.name, definition.summary)->group("Commands");
  app.callback([&] {
    arguments.command = definition.command;
    arguments.choice.needs_target = arguments.policy.use.takes_dates = has_target(definition.command);
    if (!arguments.missing && !reads_model(definition.command) && definition.command != Command::bounds) {
      arguments.policy.drop_missing = arguments.policy.keeps_gaps = true;
    }
    arguments.policy.has_classes = definition.command == Command::classify;
  });
  if (reads_model(definition.command) || definition.command == Command::info) {
    OptionList(app, "Positionals").file("MODEL", "A model file", arguments.model)->required();
  }
  if (definition.command != Command::info) {
    app.add_option("DATA", arguments.data,
                   "CSV, TSV, Parquet, Arrow, LIBSVM or .npy; several are read as one; - is standard input")
        ->required(definition.command != Command::explain)
        ->type_name("FILE");
    add_column_options(app, definition.command, arguments);
  }
  add_output_options(app, definition.command, arguments);
  add_settings(app, definition, arguments);
  if (definition.command != Command::info) add_format_options(app, arguments);
}

// The examples are not CLI11's footer, which its newer releases wrap as if it were prose.
std::string help_text(const CLI::App& program) {
  std::string text = program.help();
  text.erase(text.find_last_not_of('\n') + 1);
  for (const CommandDefinition& definition : kCommands) {
    if (program.got_subcommand(definition.name)) {
      return fmt::format("{}\n\nExamples:\n{}\n", text, definition.examples);
    }
  }
  return fmt::format("{}\n\n{}\n", text, kMainFooter);
}

std::string version_text() {
  const Platform machine = platform();
  return fmt::format("gramian {}\nSIMD: {}\nOpenBLAS core: {}\nthreads: {}\nmemory: {:.1f} GB\nMPI: {}\n",
                     machine.version, machine.simd, machine.blas_core, machine.threads,
                     static_cast<double>(machine.memory) / 1e9, is_built_with_mpi() ? "yes" : "no");
}

}  // namespace

std::vector<OptionHelp> bounds_settings() {
  std::vector<OptionHelp> options = describe_options<GramOptions>();
  const std::set<std::string> of_estimates{"method",  "contamination", "row_policy", "estimator",
                                           "updates", "shrinkage",     "n_factors",  "halflife"};
  std::erase_if(options, [&](const OptionHelp& option) { return of_estimates.contains(option.name); });
  options.push_back(
      {"n_components", "COUNT", "How many directions; by default all under the linear kernel, else 10", ""});
  options.push_back({"kurtosis", "NUMBER", "A bound on the kurtosis in any direction", "estimated"});
  options.push_back({"s4", "NUMBER", "A bound on (E |x|^4)^(1/4)", "estimated"});
  return options;
}

std::vector<OptionHelp> resource_settings() {
  std::vector<OptionHelp> options = describe_options<FeatureOptions>();
  std::erase_if(options,
                [](const OptionHelp& each) { return each.name != "memory" && each.name != "n_jobs"; });
  return options;
}

std::string option_name(std::string setting) {
  std::replace(setting.begin(), setting.end(), '_', '-');
  return "--" + setting;
}

std::optional<Arguments> parse_arguments(int argc, const char* const* argv) {
  Arguments arguments;
  CLI::App program(
      "Robust kernel PCA, clusters, covariance, outliers, regression and classes for heavy-tailed data.",
      "gramian");
  program.get_formatter()->column_width(32);
  program.require_subcommand(0, 1);
  program.set_version_flag("--version", version_text, "Print the version and the code paths in use");
  for (const CommandDefinition& definition : kCommands) add_command(program, definition, arguments);
  try {
    program.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    Outputs().open("-").write(help_text(program));
    return std::nullopt;
  } catch (const CLI::CallForVersion& version) {
    Outputs().open("-").write(version.what());
    return std::nullopt;
  } catch (const std::logic_error&) {  // from std::stoll, with which CLI11 reads a switch's value
    throw OptionError("a switch takes only true or false after its =, as in --center=false");
  } catch (const CLI::ParseError& error) {
    const auto commands = program.get_subcommands();
    throw OptionError(fmt::format("{}\nSee gramian {}--help", error.what(),
                                  commands.empty() ? "" : commands[0]->get_name() + " "));
  }
  if (program.get_subcommands().empty()) throw OptionError("a command is required\n\n" + help_text(program));
  if (arguments.format.decimal && arguments.format.decimal == arguments.format.thousands) {
    throw OptionError("--decimal and --thousands must differ");
  }
  return arguments;
}

}  // namespace gramian::cli
