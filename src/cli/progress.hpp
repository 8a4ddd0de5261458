#pragma once

#include <chrono>
#include <string_view>

namespace gramian::cli {

// One line on standard error, if that is a terminal and the work has lasted long enough to wonder.
class ProgressBar {
 public:
  explicit ProgressBar(bool wanted);
  ~ProgressBar() { clear(); }
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void show(std::string_view stage, double done);
  // For work of unknown length.
  void show(std::string_view text);
  void clear();

 private:
  bool enabled_;
  bool visible_ = false;
  std::chrono::steady_clock::time_point not_before_;
};

}  // namespace gramian::cli
