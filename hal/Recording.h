// A program's steps as command lists, which are recorded once and replayed by every run.
#pragma once

#include "hal/Site.h"

namespace tenon::hal {

/// It points into its program and its sites.
struct Recording {
  struct List {
    uint32_t device = 0;
    CommandList commands;
  };

  struct Launch {
    uint32_t step = 0;
    uint32_t device = 0;
  };

  /// Steps that run without a decision by the host. If `condition` is there and true after them,
  /// the next block follows. Otherwise the run fails with `failure`, or else goes on at `target`.
  struct Block {
    std::vector<List> lists;
    std::vector<Launch> launches;
    const std::byte *condition = nullptr;
    const std::string *failure = nullptr;
    size_t target = 0;
  };

  /// Where the host writes a value before a run, once for each device that reads it.
  using Inlets = std::vector<std::byte *>;

  /// Where the host reads an output and its extents after a run.
  struct Outlet {
    const std::byte *data = nullptr;
    std::vector<const std::byte *> extents;
  };

  /// Host memory that the commands copy to and from.
  std::vector<std::vector<std::byte>> staging;
  std::vector<Block> blocks;
  std::vector<Inlets> inputs;
  std::vector<Inlets> symbols;
  std::vector<Outlet> outputs;
};

/// `sites` are the devices of `program`, which must be verified, with all of its parts loaded.
Result<Recording> record(const Program &program, std::span<const Site> sites);

} // namespace tenon::hal
