#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

struct evp_md_ctx_st;

namespace lockstep::detail::inline libstore {

class Sha256 {
 public:
  Sha256();
  void add(std::span<const std::byte> bytes);
  /// In hexadecimal.
  std::string finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

}  // namespace lockstep::detail::inline libstore
