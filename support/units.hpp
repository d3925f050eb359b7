// Durations, byte counts and switches as people write them. Failures are InputErrors.
#pragma once

#include <string>

#include "support/child_process.hpp"
#include "support/error.hpp"
#include "support/values.hpp"

namespace tilesmith {

// "500ms", "30s", "1.5m" or "2h". A bare number is seconds.
Seconds read_duration(const std::string& text, const Location& where);

// "0", "512KiB", "64MB", "1GiB".
Integer read_byte_count(const std::string& text, const Location& where);

// At least 1.
Integer read_count(const std::string& text, const Location& where);

bool read_switch(const std::string& text, const Location& where);

// "2.31 us", "14.2 ms", "1.05 s".
std::string format_time(double ms);

}  // namespace tilesmith
