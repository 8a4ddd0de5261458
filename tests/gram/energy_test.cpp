#include "support/reference.hpp"
#include "support/support.hpp"

using namespace gramian;
using namespace gramian::test;

TEST_CASE("psi, energies and Gram matrices match the oracle") {
  const auto file = shared_file("reference/values.json");
  if (!file) return;
  const auto oracle = [&](const std::string& pointer) { return oracle_value(*file, pointer); };
  for (const char* t : {"-2", "-0.5", "0", "1e-09", "0.25", "1"}) {
    CHECK(std::abs(psi(std::stod(t)) - oracle(std::string("/psi/") + t)(0)) <=
          1e-12 * std::abs(std::stod(t)));
  }
  const Vector p = oracle("/energy/p");
  CHECK(energy(p.cwiseAbs2(), 0.1) == doctest::Approx(oracle("/energy/lambda=0.1")(0)).epsilon(1e-10));
  CHECK(energy(p.cwiseAbs2(), 1) == doctest::Approx(oracle("/energy/lambda=1")(0)).epsilon(1e-10));
  CHECK(directional_energy(p, vector_of({1})) ==
        doctest::Approx(oracle("/energy/tuned epsilon=0.1")(0)).epsilon(1e-10));
  const RowMatrix x = oracle("/gram/x");
  CHECK(relative_error(polarize(x), oracle("/gram/polarize(x)")) < 1e-10);
  CHECK(relative_error(estimate_gram(x, {.updates = 1}).matrix(), oracle("/gram/updates=1")) < 1e-10);
  CHECK(relative_error(estimate_gram(x).matrix(), oracle("/gram/updates=4")) < 1e-8);
}

TEST_CASE("the one-pass search is right on awkward columns") {
  const Index n = 2003;
  const Vector noise = gaussian(n, 1, 1);
  const auto with_head = [&](Vector column, std::initializer_list<double> head) {
    column.head(std::ssize(head)) = vector_of(head);
    return column;
  };
  const std::vector<Vector> columns{noise,
                                    student(n, 1, 1, 2),
                                    with_head(noise, {1e100}),
                                    with_head(noise, {1e30, -1e20, 1e10, 1e5}),
                                    with_head(Vector::Zero(n), {1, 1, 1, 1, 1}),
                                    with_head(1e-9 * noise, {1, 1, 1, 1, 1}),
                                    (noise.array() > 2).cast<double>(),
                                    Vector::Constant(n, 3),
                                    Vector::Zero(n),
                                    1 + 1e-6 * noise.array(),
                                    noise.array().sign(),
                                    1e-100 * noise};
  for (std::size_t i = 0; i < columns.size(); ++i) {
    for (const std::size_t j : {std::size_t{0}, (i + 1) % columns.size(), i}) {
      INFO("columns ", i, " and ", j);
      RowMatrix w(n, 2);
      w << columns[i], columns[j];
      const Matrix expected = literal_polarize(w);
      const Matrix actual = polarize(w);
      CHECK(std::abs(actual(0, 0) - expected(0, 0)) <= 1e-8 * expected(0, 0));
      CHECK(std::abs(actual(0, 1) - expected(0, 1)) <= 1e-8 * expected.cwiseAbs().maxCoeff());
    }
  }
}

TEST_CASE("an energy is 0 when the positive squares are too few") {
  Vector squares = Vector::Zero(100);
  squares.head(13).setOnes();
  CHECK(energy(squares, 0.11) == 0);
  CHECK(energy(squares, 0.1) == doctest::Approx(literal_energy(squares, 0.1)));
  CHECK(energy(squares, 0.1) > 0);
  CHECK_ERROR(DataError, energy(vector_of({1, -1}), 1), "row 2");
}
