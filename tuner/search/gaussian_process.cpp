#include "tuner/search/gaussian_process.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <numbers>

#include "support/lists.hpp"

namespace tilesmith {
namespace {

// Single precision is twice as fast, and the noise keeps the matrices well enough conditioned.
using Matrix = Eigen::MatrixXf;
using Vector = Eigen::VectorXf;
using Eigen::Index;
using Sites = std::span<const Site>;

// Variances are in units of the Matern term's.
constexpr float usual_noise = 0.02F;
constexpr float least_noise = 0.002F;
constexpr float constant_variance = 1;

// The prior mean and variance of the factor that turns a guess into a score.
constexpr float usual_trust = 0.7F;
constexpr float trust_variance = 0.2F;

// For each value that `columns` have, its squared distances from `rows`. Parameters have few
// values, so looking these up is much cheaper than working out every pair.
std::vector<Vector> distances_by_value(const Feature& feature, Sites rows, Sites columns) {
  std::vector<Vector> table;
  for (const Site& column : columns) {
    const std::size_t value = (*column.config)[feature.parameter];
    if (value >= table.size()) table.resize(value + 1);
    if (table[value].size() != 0) continue;
    table[value].resize(std::ssize(rows));
    for (Index i = 0; i < std::ssize(rows); ++i) {
      table[value][i] = feature.squared_distance((*rows[i].config)[feature.parameter], value);
    }
  }
  return table;
}

// Scaled by the square root of 3, as Matern 3/2 takes them.
Matrix distances(std::span<const Feature> features, std::span<const float> weights, Sites rows,
                 Sites columns) {
  const auto tables = transformed(
      features, [&](const Feature& each) { return distances_by_value(each, rows, columns); });
  Matrix result = Matrix::Zero(std::ssize(rows), std::ssize(columns));
  for (Index j = 0; j < result.cols(); ++j) {
    for (std::size_t f = 0; f < features.size(); ++f) {
      result.col(j) += 3 * weights[f] * tables[f][(*columns[j].config)[features[f].parameter]];
    }
  }
  result = result.cwiseSqrt();
  return result;
}

Vector guesses(Sites sites) {
  Vector result(std::ssize(sites));
  std::ranges::transform(sites, result.data(), &Site::guess);
  return result;
}

Matrix covariances(Matrix distance, Sites rows, Sites columns) {
  const Vector row_guesses = trust_variance * guesses(rows);
  for (Index j = 0; j < distance.cols(); ++j) {
    auto column = distance.col(j).array();
    column =
        (1 + column) * (-column).exp() + constant_variance + columns[j].guess * row_guesses.array();
  }
  return distance;
}

struct Fit {
  Eigen::LLT<Matrix> cholesky;
  Vector whitened;      // The scores less their prior means, decorrelated; zero for awaited sites.
  float amplitude = 1;  // The Matern term's variance, in squared scores.
};

Fit fit(Matrix distance, float noise, Sites sites, std::span<const float> scores) {
  Matrix covariance = covariances(std::move(distance), sites, sites);
  covariance.diagonal().array() += noise;
  Fit result{Eigen::LLT<Matrix>(covariance), -usual_trust * guesses(sites)};
  const Index count = std::ssize(scores);
  result.whitened.head(count) += Eigen::Map<const Vector>(scores.data(), count);
  result.whitened = result.cholesky.matrixL().solve(result.whitened);
  result.whitened.tail(std::ssize(sites) - count).setZero();
  // One imagined score of variance 1 keeps it positive when all are tied.
  result.amplitude = (result.whitened.squaredNorm() + 1) / static_cast<float>(count + 1);
  return result;
}

Sites scored_sites(const Evidence& evidence) {
  return Sites(evidence.sites).first(evidence.scores.size());
}

// One step up the posterior of a setting's logarithm, whose prior is normal around the usual value.
// `slope` is the log likelihood's, which grows steeper with the number of scores.
float stepped(float value, float usual, float slope, std::size_t scores) {
  const float step = (slope - std::log(value / usual)) / (1 + static_cast<float>(scores) / 24);
  return value * std::exp(std::clamp(step, -0.5F, 0.5F));
}

double expected_improvement(double lead, double variance) {
  const double deviation = std::sqrt(std::max(variance, 1e-9));
  const double z = lead / deviation / std::numbers::sqrt2;
  const double density = std::exp(-z * z) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  return std::max(0.0, lead * std::erfc(-z) / 2 + deviation * density);
}

}  // namespace

GaussianProcess::GaussianProcess(std::vector<Feature> features)
    : features_(std::move(features)),
      weights_(transformed(features_, &Feature::usual_weight)),
      noise_(usual_noise) {}

void GaussianProcess::learn(const Evidence& evidence) {
  const Sites sites = scored_sites(evidence);
  const Index count = std::ssize(sites);
  // Steps get costlier as results accumulate, and each new result changes less.
  const int steps = count < 100 ? 3 : 1;
  for (int step = 0; step < steps; ++step) {
    const Matrix distance = distances(features_, weights_, sites, sites);
    const Fit model = fit(distance, noise_, sites, evidence.scores);
    const Vector influence = model.cholesky.matrixU().solve(model.whitened);

    // Twice the log likelihood's derivative by each covariance, then by each squared distance.
    Matrix slopes = -model.cholesky.solve(Matrix::Identity(count, count));
    slopes.noalias() += influence * (influence / model.amplitude).transpose();
    const float noise_slope = noise_ * slopes.trace() / 2;
    slopes.array() *= -1.5F * (-distance.array()).exp();

    noise_ = std::max(least_noise, stepped(noise_, usual_noise, noise_slope, sites.size()));
    for (std::size_t f = 0; f < features_.size(); ++f) {
      const Feature& feature = features_[f];
      const std::vector<Vector> table = distances_by_value(feature, sites, sites);
      float slope = 0;
      for (Index j = 0; j < count; ++j) {
        slope += slopes.col(j).dot(table[(*sites[j].config)[feature.parameter]]);
      }
      weights_[f] =
          stepped(weights_[f], feature.usual_weight, weights_[f] * slope / 2, sites.size());
    }
  }
}

std::vector<float> GaussianProcess::predict(const Evidence& evidence, Sites sites) const {
  const Sites known = scored_sites(evidence);
  const Fit model =
      fit(distances(features_, weights_, known, known), noise_, known, evidence.scores);
  const Vector influence = model.cholesky.matrixU().solve(model.whitened);
  const Matrix cross = covariances(distances(features_, weights_, known, sites), known, sites);
  const Vector mean = cross.transpose() * influence + usual_trust * guesses(sites);
  return {mean.begin(), mean.end()};
}

void GaussianProcess::choose(const Evidence& evidence, Sites candidates, std::size_t count,
                             const Pick& pick) const {
  const auto between = [&](Sites rows, Sites columns) {
    return covariances(distances(features_, weights_, rows, columns), rows, columns);
  };
  const Sites known = evidence.sites;
  const Fit model =
      fit(distances(features_, weights_, known, known), noise_, known, evidence.scores);
  Matrix explained = between(known, candidates);
  model.cholesky.matrixL().solveInPlace(explained);

  const Vector guess = guesses(candidates);
  const Vector mean = explained.transpose() * model.whitened + usual_trust * guess;
  Vector variance = 1 + constant_variance + trust_variance * guess.array().square() -
                    explained.colwise().squaredNorm().transpose().array();
  const float best = std::ranges::max(evidence.scores);

  std::vector<double> promise(candidates.size());
  std::vector<Vector> explained_by_picks;
  for (std::size_t picked = 0; picked < count; ++picked) {
    for (Index i = 0; i < mean.size(); ++i) {
      if (promise[i] < 0) continue;
      promise[i] = expected_improvement(mean[i] - best, model.amplitude * variance[i]);
    }
    const auto taken = static_cast<Index>(pick(promise));
    promise[taken] = -1;

    Vector shared = between(candidates, candidates.subspan(taken, 1));
    shared.noalias() -= explained.transpose() * explained.col(taken);
    for (const Vector& earlier : explained_by_picks) shared -= earlier[taken] * earlier;
    shared /= std::sqrt(std::max(variance[taken], 0.0F) + noise_);
    variance -= shared.cwiseAbs2();
    explained_by_picks.push_back(std::move(shared));
  }
}

}  // namespace tilesmith
