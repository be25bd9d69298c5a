// A program's steps as command lists, which are recorded once and replayed by every run that has
// the same wiring.
#pragma once

#include "hal/Block.h"
#include "hal/Wiring.h"

namespace tenon::hal {

/// The buffer that holds a device's inputs, outputs and intermediates.
struct Arena {
  static Result<Arena> allocate(const Device &device, uint64_t size);

  Buffer buffer;
  /// Null unless the host can simply read and write it.
  std::byte *mapped = nullptr;
};

/// Where a range is, unless it is in a port that has moved.
TenonBufferRange locate(const LoadedProgram &loaded, std::span<const Arena> arenas,
                        const Program::Range &range);

/// It points into its program, its arenas and the storage of its wiring.
struct Recording {
  /// If `condition` is there and true after a block, the next one follows. Otherwise the run fails
  /// with `failure`, or else goes on at block `target`.
  struct Exit {
    const std::byte *condition = nullptr;
    const std::string *failure = nullptr;
    size_t target = 0;
  };

  /// Where the host reads an output, if it is staged, and its extents after a run.
  struct Outlet {
    const std::byte *data = nullptr;
    std::vector<const std::byte *> extents;
  };

  /// Host memory that the commands copy to and from.
  std::vector<std::vector<std::byte>> staging;
  std::vector<Block> blocks;
  /// One for each block.
  std::vector<Exit> exits;
  /// Where the host writes each input port before a run; null unless it is staged.
  std::vector<std::byte *> inlets;
  /// For each symbol, one for each device that reads it.
  std::vector<std::vector<std::byte *>> symbols;
  std::vector<Outlet> outlets;
};

Result<Recording> record(const LoadedProgram &loaded, std::span<const Arena> arenas,
                         const Wiring &wiring);

} // namespace tenon::hal
