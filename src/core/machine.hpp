// What the machine or container allows this process.
#pragma once

#include <filesystem>
#include <optional>

namespace gramian::detail {

// Limits found in the control group mounted at `root`, in version 2 or version 1 of its layout.
[[nodiscard]] std::optional<int> cpu_quota(const std::filesystem::path& root);
[[nodiscard]] std::optional<double> memory_quota(const std::filesystem::path& root);

[[nodiscard]] int default_threads();
[[nodiscard]] double default_memory();

}  // namespace gramian::detail
