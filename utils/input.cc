#include "utils/input.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "utils/status_macros.h"

namespace flopsight {
namespace {

constexpr size_t kBlockBytes = size_t{256} << 10;
// Past this much content, decompression may multiply a size by at most so much.
constexpr uint64_t kFreeBytes = uint64_t{256} << 20;
constexpr uint64_t kMostRatio = 500;

}  // namespace

absl::StatusOr<Input> Input::Open(const std::string& path, Progress& progress) {
  FS_ASSIGN_OR_RETURN(File file, File::Open(path));
  Input input(std::move(file), progress);
  FS_RETURN_IF_ERROR(input.Refill(kHeadBytes));
  input.decompressor_ = Decompressor::ForHead(input.unused_);
  if (input.decompressor_ == nullptr) {
    input.head_ = std::string(input.unused_);
    return input;
  }
  input.head_.resize(kHeadBytes);
  FS_ASSIGN_OR_RETURN(const size_t size,
                      input.ReadPastHead(absl::MakeSpan(input.head_)));
  input.head_.resize(size);
  return input;
}

absl::Status Input::Refill(size_t bytes) {
  raw_.resize(bytes);
  FS_ASSIGN_OR_RETURN(const size_t size, file_.Read(absl::MakeSpan(raw_)));
  unused_ = {raw_.data(), size};
  progress_->Advance(size);
  return absl::OkStatus();
}

absl::StatusOr<size_t> Input::ReadPastHead(absl::Span<char> out) {
  if (decompressor_ == nullptr) {
    FS_ASSIGN_OR_RETURN(const size_t size, file_.Read(out));
    progress_->Advance(size);
    return size;
  }
  const size_t wanted = out.size();
  while (!out.empty()) {
    const size_t before = unused_.size() + out.size();
    const size_t offered = unused_.size();
    FS_RETURN_IF_ERROR(decompressor_->Step(unused_, out));
    packed_bytes_ += offered - unused_.size();
    if (unused_.size() + out.size() < before) continue;
    if (!unused_.empty())
      return absl::DataLossError("the compressed data is damaged");
    FS_RETURN_IF_ERROR(Refill(kBlockBytes));
    if (unused_.empty()) {
      cut_short_ = !decompressor_->AtBoundary();
      break;
    }
  }

  unpacked_bytes_ += wanted - out.size();
  if (unpacked_bytes_ > kFreeBytes &&
      unpacked_bytes_ / kMostRatio > packed_bytes_)
    return absl::FailedPreconditionError(
        absl::StrCat("it unpacks to more than ", kMostRatio,
                     " times its size, which is the limit; if it is a real "
                     "capture, unpack it first"));
  return wanted - out.size();
}

absl::StatusOr<size_t> Input::Read(absl::Span<char> out) {
  const size_t from_head = head_.copy(out.data(), out.size(), head_read_);
  head_read_ += from_head;
  FS_ASSIGN_OR_RETURN(const size_t rest, ReadPastHead(out.subspan(from_head)));
  return from_head + rest;
}

absl::StatusOr<Seekable> Input::MakeSeekable() {
  if (const std::optional<uint64_t> size = file_.Size();
      size && decompressor_ == nullptr) {
    return Seekable{std::move(file_), *size, progress_};
  }
  FS_ASSIGN_OR_RETURN(File spool, File::CreateSpool());
  Seekable content{std::move(spool)};
  std::vector<char> block(kBlockBytes);
  while (true) {
    FS_ASSIGN_OR_RETURN(const size_t size, Read(absl::MakeSpan(block)));
    if (size == 0) return content;
    FS_RETURN_IF_ERROR(
        About("temporary file (set TMPDIR to a folder with room)",
              content.file.Write({block.data(), size})));
    content.size += size;
  }
}

}  // namespace flopsight
