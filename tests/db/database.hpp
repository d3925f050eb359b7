// A small database, for the tests of storing and merging.
#pragma once

#include "db/queries.hpp"
#include "db/schema.hpp"
#include "db/store.hpp"
#include "support/files.hpp"
#include "tests/common/sandbox.hpp"

namespace tilesmith::db {

inline const Conditions h100{{"cuda", "H100", "sm_90a", 132}, "580", "NVRTC 13.0", "cold"};
inline const Conditions h200{{"cuda", "H200", "sm_90a", 132}, "580", "NVRTC 13.0", "cold"};
inline const Conditions a100{{"cuda", "A100", "sm_80", 108}, "580", "NVRTC 13.0", "cold"};
inline const SourceRecord plain{
    "hash", "op", "plain", "(signature)", {{"/a.cu", "1"}, {"/a.yaml", "2"}}};
inline const Kernel any_kernel{content_hash("image"), "(plan)"};

inline Trial trial(const std::string& size, const std::string& parameters,
                   Outcome outcome = Outcome::ok, const std::string& attributes = "dtype=f16") {
  return {{},         {"op", size + " " + attributes, attributes},
          plain.hash, plain.family,
          parameters, Stage::search,
          outcome};
}

inline std::string column(const Connection& connection, const std::string& sql) {
  std::string text;
  for (Statement rows = connection.query(sql); rows.step();) text += rows.text() + ";";
  return text;
}

struct Database {
  Store store(const Conditions& conditions = h100) const {
    Store(connection, conditions, "1.0", 0).add_source(plain);
    return {connection, conditions, "1.0", 0};
  }

  void record(const Trial& each, const Conditions& conditions = h100) const {
    Store writer = store(conditions);
    writer.add_trial(each);
    writer.flush();
  }

  void ship(Trial each, const Conditions& conditions = h100, Stage stage = Stage::final) const {
    each.stage = stage;
    store(conditions).add_kernel({each, any_kernel, "image"});
  }

  std::string shipping() const {
    std::string text;
    for (const Shipped& each : shipped(connection, "op")) {
      text += each.conditions.device.name + " " + each.trial.parameters + ";";
    }
    return text;
  }

  test::Sandbox folder;
  std::string path = folder.path("a.db");
  Connection connection = open_or_create(path);
};

}  // namespace tilesmith::db
