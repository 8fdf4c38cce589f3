#include "hub/download.h"

#include <curl/curl.h>

#include <array>
#include <chrono>
#include <cstdlib>

#include "lockstep/detail/files.h"
#include "lockstep/detail/log.h"
#include "lockstep/detail/sha256.h"

namespace lockstep::detail::inline libpretrained {
namespace {

struct Transfer {
  using Clock = std::chrono::steady_clock;

  void add(std::span<const std::byte> bytes) {
    constexpr curl_off_t kWorthALine = 1 << 20;
    curl_off_t total = 0;
    curl_easy_getinfo(curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &total);
    if (received == 0 && total >= kWorthALine) log_info("downloading ", label, ", ", bytes_text(total));
    writer.write(bytes);
    hash.add(bytes);
    received += std::ssize(bytes);
    if (Clock::now() - reported < std::chrono::seconds(5)) return;
    log_info("downloading ", label, ": ", bytes_text(received), total > 0 ? " of " + bytes_text(total) : "");
    reported = Clock::now();
  }

  CURL* curl;
  FileWriter& writer;
  const std::string& label;
  Sha256 hash = {};
  std::int64_t received = 0;
  Clock::time_point reported = Clock::now();
  std::exception_ptr error = {};
};

std::size_t receive(char* bytes, std::size_t /*one*/, std::size_t count, void* state) {
  Transfer& transfer = *static_cast<Transfer*>(state);
  try {
    transfer.add(std::as_bytes(std::span(bytes, count)));
    return count;
  } catch (...) {
    transfer.error = std::current_exception();
    return 0;
  }
}

/// A libcurl that was installed with Lockstep knows only the certificates of the machine that built it.
const char* certificates() {
  for (const char* variable : {"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"}) {
    if (const char* file = std::getenv(variable); file != nullptr && *file != '\0') return file;
  }
  for (const char* file :
       {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}) {
    if (std::error_code ignored; std::filesystem::exists(file, ignored)) return file;
  }
  return nullptr;
}

std::map<std::string, std::string> hub_headers(CURL* curl) {
  long redirects = 0;
  curl_easy_getinfo(curl, CURLINFO_REDIRECT_COUNT, &redirects);
  std::map<std::string, std::string> headers;
  for (int request = 0; request <= redirects; ++request) {
    for (const char* name : {"x-repo-commit", "x-linked-etag", "etag"}) {
      if (curl_header* header = nullptr;
          curl_easy_header(curl, name, 0, CURLH_HEADER, request, &header) == CURLHE_OK)
        headers.emplace(name, header->value);
    }
  }
  return headers;
}

}  // namespace

Download download(const std::string& url, const std::string& token, const std::filesystem::path& file,
                  const std::string& label) {
  const std::unique_ptr<CURL, void (*)(CURL*)> owner(curl_easy_init(), curl_easy_cleanup);
  CURL* curl = owner.get();
  if (curl == nullptr) fail("libcurl cannot start");
  std::array<char, CURL_ERROR_SIZE> reason{};
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, reason.data());
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_REDIR_PROTOCOLS_STR, url.starts_with("https:") ? "https" : "http,https");
  curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "lockstep");
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 15L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, 300L);  // a mirror may fetch all of a file before it answers
  if (const char* bundle = certificates()) curl_easy_setopt(curl, CURLOPT_CAINFO, bundle);
  if (!token.empty()) {
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, token.c_str());
  }
  Download result;
  const auto perform = [&] {
    const CURLcode code = curl_easy_perform(curl);
    if (code != CURLE_OK) result.failure = reason.front() == '\0' ? curl_easy_strerror(code) : reason.data();
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &result.status);
  };
  // Hugging Face's own client asks for the headers by themselves, so a mirror may send them only then.
  curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
  perform();
  if (!result.has_file()) return result;
  result.headers = hub_headers(curl);
  write_file(file, [&](FileWriter& writer) {
    Transfer transfer{curl, writer, label};
    curl_easy_setopt(curl, CURLOPT_HTTPGET, 1L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
    perform();
    if (transfer.error) std::rethrow_exception(transfer.error);
    result.sha256 = transfer.hash.finish();
  });
  if (!result.has_file()) std::filesystem::remove(file);
  return result;
}

}  // namespace lockstep::detail::inline libpretrained
