#include <cmath>
#include <cstdlib>
#include <cstring>
#include <iterator>
#include <limits>

#include "io/reseal.hpp"
#include "models/states.hpp"
#include "support/support.hpp"

namespace gramian::test {
namespace {

namespace fs = std::filesystem;

Matrix outputs(const StoredModel& stored, const Rows& x) {
  if (const auto* pca = std::get_if<KernelPca>(&stored.model)) return pca->transform(x);
  if (const auto* regressor = std::get_if<Regressor>(&stored.model)) return regressor->predict(x);
  if (const auto* features = std::get_if<KernelFeatures>(&stored.model)) return features->transform(x);
  return std::get<GramEstimate>(stored.model).mahalanobis(x);
}

void check_round_trip(const StoredModel& stored, const Rows& x,
                      const std::vector<CustomKernel>& custom = {}) {
  const std::string bytes = model_to_bytes(stored);
  const StoredModel loaded = model_from_bytes(bytes, custom);
  CHECK(relative_error(outputs(loaded, x), outputs(stored, x)) == 0);
  CHECK((model_to_bytes(loaded) == bytes));
}

StoredModel small_regression() {
  const RowMatrix x = gaussian(12, 3, 1);
  return {fit_regression(x, Matrix(x.col(0)),
                         {.kernel = Rbf{0.5},
                          .projection = {.rank = 3},
                          .method = Method::empirical,
                          .regularization = 0.1}),
          {.columns = {{"größe"}, {"kind", {"a", "b"}}}, .targets = {"y"}},
          R"({"checksum":"12345678"})"};
}

std::string with_header(const std::string& header, const std::string& data = "") {
  const std::uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + data;
}

// The file with one piece of its header replaced, and a checksum that fits.
std::string edited(const std::string& file, const std::string& from, const std::string& to) {
  std::uint64_t length = 0;
  std::memcpy(&length, file.data(), sizeof length);
  std::string header = file.substr(sizeof length, length);
  REQUIRE(header.find(from) != std::string::npos);
  header.replace(header.find(from), from.size(), to);
  return resealed(with_header(header, file.substr(sizeof length + length)));
}

struct Folder {
  fs::path path;
  Folder() {
    std::string name = fs::temp_directory_path() / "gramian-XXXXXX";
    path = ::mkdtemp(name.data());
  }
  ~Folder() { fs::remove_all(path); }
};

}  // namespace

TEST_CASE("every kind of model and of projection comes back bit for bit") {
  const RowMatrix x = uniform(40, 6, 2);
  const Matrix y = gaussian(40, 2, 3);
  const std::vector<std::pair<Kernel, Projection>> cases{
      {Linear{}, {}},
      {Rbf{}, {.kind = ProjectionKind::exact}},
      {Laplacian{}, {.kind = ProjectionKind::fourier, .rank = 16}},
      {Matern{.nu = 2.5}, {.kind = ProjectionKind::nystrom, .rank = 8}},
      {Linear{}, {.kind = ProjectionKind::basis, .rank = 3}},
      {Rbf{}, {.kind = ProjectionKind::basis, .rank = 3}},
      {0.5 * Kernel(Polynomial{.degree = 2}) + Kernel(Cosine{}) * Kernel(Sobolev{}), {.rank = 8}},
      {Precomputed{}, {.kind = ProjectionKind::nystrom, .rank = 8}},
      {Precomputed{}, {.kind = ProjectionKind::exact}}};
  for (const auto& one : cases) {
    const Kernel& kernel = one.first;
    const Projection& projection = one.second;
    CAPTURE(kernel.name());
    const RowMatrix rows = kernel.is<Precomputed>() ? kernel_matrix(Rbf{1.0}, x, x) : x;
    check_round_trip({fit_kernel_features(rows, {.kernel = kernel, .projection = projection})}, rows);
    check_round_trip({fit_kernel_pca(rows, {.kernel = kernel, .projection = projection, .n_components = 2})},
                     rows);
    check_round_trip({fit_regression(rows, y, {.kernel = kernel, .projection = projection})}, rows);
    check_round_trip(
        {estimate_gram(rows, {.kernel = kernel, .projection = projection, .center = true, .updates = 1})},
        rows);
  }
}

TEST_CASE("models of degenerate data can be saved") {
  for (const double value : {0.0, 3.0}) {
    const RowMatrix x = RowMatrix::Constant(20, 2, value);
    for (const Kernel& kernel : {Kernel(Linear{}), Kernel(Rbf{}), Kernel(Cosine{})}) {
      CAPTURE(kernel.name());
      const auto reloads = [&](const StoredModel& stored) {
        return outputs(model_from_bytes(model_to_bytes(stored)), x) == outputs(stored, x);
      };
      CHECK(reloads({fit_kernel_pca(x, {.kernel = kernel})}));
      CHECK(reloads({fit_regression(x, Matrix(x.col(0)), {.kernel = kernel})}));
    }
  }
}

TEST_CASE("the schema, the settings, the report and the training record are kept") {
  const StoredModel stored = small_regression();
  const StoredModel loaded = model_from_bytes(model_to_bytes(stored));
  CHECK(loaded.schema.feature_names() == std::vector<std::string>{"größe", "kind=a", "kind=b"});
  CHECK(loaded.schema.targets == stored.schema.targets);
  CHECK(loaded.settings == stored.settings);
  const auto& before = std::get<Regressor>(stored.model);
  const auto& after = std::get<Regressor>(loaded.model);
  CHECK(after.report().to_json() == before.report().to_json());
  CHECK((after.weights() == before.weights()));
  CHECK(after.regularization()(0) == 0.1);
}

TEST_CASE("a report with an infinite entry does not lock the model away") {
  auto state = std::make_shared<Regressor::State>(std::get<Regressor>(small_regression().model).state());
  state->report.set("ratio", std::numeric_limits<double>::infinity());
  state->report.set("ratios", std::vector{1.0, std::numeric_limits<double>::quiet_NaN()});
  const StoredModel loaded = model_from_bytes(model_to_bytes({Regressor(state)}));
  CHECK_FALSE(std::isfinite(std::get<Regressor>(loaded.model).report().number("ratio")));
}

TEST_CASE("categorical columns expand to one indicator for each level") {
  const Schema schema = small_regression().schema;
  CHECK((schema.expand(RowMatrix{{2.5, 1}, {-1, 0}}) == RowMatrix{{2.5, 0, 1}, {-1, 1, 0}}));
  CHECK_ERROR(DataError, schema.expand(RowMatrix{{0, 0}, {0, 2}}), "row 2, column \"kind\"");
  CHECK_ERROR(DataError, schema.expand(RowMatrix::Zero(1, 3)), "3 columns");
}

TEST_CASE("custom kernels are stored by name, and must be passed in again in their order") {
  const auto like = [](const Kernel& kernel) {
    return CustomKernel{
        [kernel](const Rows& a, const Rows& b) { return Matrix(kernel_matrix(kernel, a, b)); }};
  };
  const CustomKernel first = like(Rbf{1.0});
  const CustomKernel second = like(Laplacian{0.2});
  const RowMatrix x = gaussian(20, 2, 4);
  const StoredModel stored{
      fit_kernel_features(x, {.kernel = Kernel(first) + Kernel(second) * Kernel(Linear{})})};
  check_round_trip(stored, x, {first, second});
  CHECK_ERROR(OptionError, model_from_bytes(model_to_bytes(stored)), "2 custom kernel(s), and 0 were given");
}

TEST_CASE("every truncation and every altered byte is refused") {
  const std::string file = model_to_bytes(small_regression());
  int accepted = 0;
  const auto attempt = [&](const std::string& bytes) {
    accepted +=
        message_of<DataError>([&] { static_cast<void>(model_from_bytes(bytes)); }).starts_with("cannot load")
            ? 0
            : 1;
  };
  for (std::size_t at = 0; at < file.size(); ++at) {
    attempt(file.substr(0, at));
    std::string altered = file;
    altered[at] = static_cast<char>(altered[at] ^ (1 << (at % 8)));
    attempt(altered);
  }
  CHECK(accepted == 0);
  CHECK_ERROR(DataError, model_from_bytes(file.substr(0, file.size() - 8)), "truncated");
  CHECK_ERROR(DataError, model_from_bytes(file + "x"), "altered");
  CHECK_ERROR(DataError, model_from_bytes(file.substr(0, file.size() - 1) + "x"), "checksum");
}

TEST_CASE("a file with a valid checksum is still checked") {
  const std::string file = model_to_bytes(small_regression());
  const auto refusal = [&](const std::string& from, const std::string& to) {
    return model_from_bytes(edited(file, from, to));
  };
  CHECK_ERROR(DataError, refusal(R"("format_version":"3")", R"("format_version":"9")"), "newer gramian");
  CHECK_ERROR(DataError, refusal(R"("format":"gramian")", R"("format":"pt")"), "not a gramian model");
  CHECK_ERROR(DataError, refusal("[3,3]", "[1,9]"), "inconsistent");
  CHECK_ERROR(DataError, refusal("[3,3]", "[3000000000,3000000000]"), "do not agree");
  CHECK_ERROR(DataError, refusal("[0,0]}", "[0,30000000000]}"), "do not agree");
  CHECK_ERROR(DataError, refusal("F64", "F32"), "do not agree");
  CHECK_ERROR(DataError, refusal("map.mixing", "map.mixture"), "lacks an array \"map.mixing\"");
  CHECK_ERROR(DataError, refusal(R"(\"gamma\":0.5)", R"(\"gamma\":-0.5)"), "invalid gamma");
  CHECK_ERROR(DataError, refusal(R"(\"b\"])", R"(\"b\",\"c\"])"), "describes 4 columns");
  CHECK_ERROR(DataError, refusal(R"("schema":")", R"("schema":")" + std::string(1000, '[')), "nested deeper");
  CHECK_ERROR(DataError, model_from_bytes(with_header("{\"a\":" + std::string(100000, '['))),
              "nested deeper");
  CHECK_ERROR(DataError, model_from_bytes(std::string(8, '\x7F') + "{}"), "above the limit");
  CHECK_ERROR(DataError, model_from_bytes("a,b,c\n1,2,3\n"), "not a gramian model");
}

TEST_CASE("saving replaces a file whole, or leaves it alone") {
  const Folder folder;
  const fs::path path = folder.path / "model";
  StoredModel stored = small_regression();
  save_model(stored, path);
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(path, folder.path / "link");
  stored.settings = "second";
  save_model(stored, folder.path / "link");
  CHECK(fs::is_symlink(folder.path / "link"));
  CHECK(fs::status(path).permissions() == (fs::perms::owner_read | fs::perms::owner_write));

  stored.settings = "third";
  stored.schema.targets = {"\xFF"};
  CHECK_ERROR(DataError, save_model(stored, path), "not UTF-8");
  CHECK(load_model(path).settings == "second");
  CHECK(std::distance(fs::directory_iterator(folder.path), fs::directory_iterator()) == 2);
  CHECK_ERROR(DataError, save_model(stored, folder.path / "absent" / "model"), "No such file");
  CHECK_ERROR(DataError, load_model(folder.path), "not a regular file");
}

// These files were written by the first release, and are never written again. Their values have closed forms.
TEST_CASE("files of format version 1 still open and predict") {
  const char* tests = std::getenv("GRAMIAN_TESTS");
  const auto open = [&](const std::string& kind) {
    return load_model(fs::path(tests != nullptr ? tests : "tests") / "io/version1" / (kind + ".safetensors"));
  };

  // x = 1, 2, 3 and y = 102, 104, 106, with the linear kernel and alpha = 1
  const StoredModel regression = open("regression");
  CHECK(outputs(regression, RowMatrix::Constant(1, 1, 4))(0, 0) == doctest::Approx(320.0 / 3).epsilon(1e-12));
  CHECK(regression.schema.columns.at(0).name == "x");
  CHECK(regression.schema.targets == std::vector<std::string>{"y"});
  CHECK(std::get<Regressor>(regression.model).regularization()(0) == doctest::Approx(1.0 / 3));

  // Points 0 and 1 under the rbf kernel with gamma = 1. The component is phi(0) - phi(1), up to sign.
  const StoredModel pca = open("pca");
  const double score = (std::exp(-1.0) - std::exp(-4.0)) / std::sqrt(2 - 2 * std::exp(-1.0));
  CHECK(std::abs(outputs(pca, RowMatrix::Constant(1, 1, 2))(0, 0)) == doctest::Approx(score).epsilon(1e-12));
  CHECK(std::get<KernelPca>(pca.model).eigenvalues()(0) == doctest::Approx(1 - std::exp(-1.0)));

  // The same points, under rbf + 2 linear
  const Matrix z = outputs(open("features"), RowMatrix{{0.0}, {1.0}});
  CHECK(relative_error(z * z.transpose(), Matrix{{1, std::exp(-1.0)}, {std::exp(-1.0), 3}}) < 1e-12);

  // The rows (1, 0), (-1, 0), (0, 2) and (0, -2)
  const StoredModel gram = open("gram");
  CHECK(relative_error(std::get<GramEstimate>(gram.model).matrix(), Matrix{{0.5, 0}, {0, 2}}) < 1e-12);
  CHECK(outputs(gram, RowMatrix{{1, 2}})(0, 0) == doctest::Approx(4));
}

}  // namespace gramian::test
