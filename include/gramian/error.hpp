// The library neither prints nor aborts: it throws these. Rows and columns in messages count from 1.
#pragma once

#include <stdexcept>

namespace gramian {

/// The base of every error that gramian throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An option is out of range, or cannot combine with another. The message names it and the rule.
class OptionError : public Error {
 public:
  using Error::Error;
};

/// The data or a file cannot be used. The message says where and why.
class DataError : public Error {
 public:
  using Error::Error;
};

/// The work does not fit in `memory`. The message gives the bytes needed and what to change.
class MemoryLimitError : public Error {
 public:
  using Error::Error;
};

/// A solver failed, or a result overflowed.
class NumericalError : public Error {
 public:
  using Error::Error;
};

/// The progress callback asked to stop.
class Cancelled : public Error {
 public:
  using Error::Error;
};

}  // namespace gramian
