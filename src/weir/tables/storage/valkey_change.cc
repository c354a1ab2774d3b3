#include "weir/tables/storage/valkey_change.h"

#include <algorithm>
#include <chrono>
#include <format>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "weir/base/clock.h"

namespace weir::storage::valkey {
namespace {

// Rows are written in waves, each quick enough to use a reservation before that lapses.
constexpr std::size_t kWaveRows = 4096;
constexpr std::chrono::seconds kPatience{10};

// A share of a change, and the swap that would make it.
struct Draft {
  Share share;
  Words triples;
};

class Change {
 public:
  Change(Buckets& buckets, const tables::Layout& layout, std::span<const tables::Key> keys,
         const tables::Rows::Edit& edit, const tables::PushId* id)
      : buckets_(buckets), layout_(layout), keys_(keys), edit_(edit), id_(id) {
    if (id != nullptr) receipt_field_ = receipt_field(id->client);
  }

  Result<tables::Outcome> make() {
    auto drafts = draft(share_out(keys_, buckets_.record().spec));
    if (!drafts) return report(drafts.error());
    std::vector<Draft> wave;
    std::size_t rows = 0;
    for (Draft& next : *drafts) {
      const bool last = &next == &drafts->back();
      rows += next.share.places.size();
      wave.push_back(std::move(next));
      if (rows < kWaveRows && !last) continue;
      if (const auto done = commit(std::exchange(wave, {})); !done) return report(done.error());
      rows = 0;
    }
    const bool repeated = !keys_.empty() && had_already_ == keys_.size();
    return repeated ? tables::Outcome::duplicate : tables::Outcome::applied;
  }

 private:
  Result<std::vector<Draft>> draft(std::vector<Share> shares) {
    std::vector<Reading> readings;
    for (const auto& [bucket, places] : shares) {
      Words& fields = readings.emplace_back(bucket).fields;
      for (const std::size_t place : places) fields.push_back(row_field(keys_[place]));
      if (id_ != nullptr) fields.push_back(receipt_field_);
    }
    WEIR_LET(auto values, buckets_.read(std::move(readings)));

    std::vector<Draft> drafts;
    Status edited;
    // It goes on past a failure, to count all the rows that an earlier attempt wrote.
    for (std::size_t i = 0; i < shares.size(); ++i) {
      auto triples = edit_share(shares[i], std::move(values[i]));
      if (triples) {
        drafts.push_back({std::move(shares[i]), *std::move(triples)});
      } else if (edited) {
        edited = std::unexpected(std::move(triples.error()));
      }
    }
    WEIR_TRY(edited);
    return drafts;
  }

  Result<Words> edit_share(const Share& share, Words values) {
    Words triples;
    if (id_ != nullptr) {
      WEIR_LET(tables::Receipt receipt, decode_receipt(values.back()));
      WEIR_LET(const bool had, receipt.has(id_->sequence));
      if (had) {
        had_already_ += share.places.size();
        return triples;
      }
      receipt.add(id_->sequence);
      triples = {receipt_field_, values.back(), encode_receipt(receipt)};
    }
    tables::Row row;
    for (std::size_t i = 0; i < share.places.size(); ++i) {
      const tables::Key key = keys_[share.places[i]];
      WEIR_TRY(decode_row(key, values[i], layout_, row));
      WEIR_TRY(edit_(share.places[i], row));
      std::string edited = encode_row(row);
      if (edited == values[i]) continue;
      triples.push_back(row_field(key));
      triples.push_back(std::move(values[i]));
      triples.push_back(std::move(edited));
    }
    return triples;
  }

  // An empty draft is sent too. That ends its reservation, and waits for a replica to have the rows
  // that it found in place, which an earlier attempt may have left unconfirmed.
  Status commit(std::vector<Draft> drafts) {
    const Time deadline = Clock::now() + kPatience;
    while (!drafts.empty()) {
      WEIR_LET(auto losers, attempt(std::move(drafts)));
      if (!losers.empty() && Clock::now() > deadline) {
        return fail(Code::unavailable, "other writers kept its rows busy for {}", kPatience);
      }
      WEIR_LET(drafts, draft(std::move(losers)));
    }
    return {};
  }

  // Gives the shares that must be drafted again.
  Result<std::vector<Share>> attempt(std::vector<Draft> drafts) {
    std::vector<Swap> swaps;
    std::vector<std::size_t> rows;
    for (auto& [share, triples] : drafts) {
      rows.push_back(triples.empty() ? 0 : share.places.size());
      swaps.push_back({share.bucket, std::move(triples)});
    }
    const auto verdicts = buckets_.try_swaps(std::move(swaps), ticket_);

    std::vector<Share> losers;
    std::optional<Error> failure;
    for (std::size_t i = 0; i < drafts.size(); ++i) {
      if (!verdicts[i]) {
        failure = verdicts[i].error().error;
        if (verdicts[i].error().in_doubt) in_doubt_ += rows[i];
      } else if (*verdicts[i] == Verdict::swapped) {
        written_ += rows[i];
      } else {
        losers.push_back(std::move(drafts[i].share));
      }
    }
    if (failure) return std::unexpected(*std::move(failure));
    if (std::ranges::all_of(verdicts, [](const auto& one) { return one == Verdict::reserved; })) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return losers;
  }

  [[nodiscard]] std::unexpected<Error> report(const Error& cause) const {
    if (written_ + in_doubt_ + had_already_ == 0) return std::unexpected(cause);
    const std::string extent =
        std::format("partly applied, to {} of {} rows{}", written_ + had_already_, keys_.size(),
                    in_doubt_ == 0 ? "" : std::format(" and perhaps {} more", in_doubt_));
    if (id_ != nullptr) {
      return fail(cause.code,
                  "{}; the same push with the same client and sequence completes it: {}", extent,
                  cause.message);
    }
    // Code::unavailable would invite a retry.
    return fail(cause.code == Code::unavailable ? Code::internal : cause.code,
                "{}; it has no client and sequence, so repeating it changes those rows again: {}",
                extent, cause.message);
  }

  Buckets& buckets_;
  const tables::Layout& layout_;
  const std::span<const tables::Key> keys_;
  const tables::Rows::Edit& edit_;
  const tables::PushId* const id_;
  const std::string ticket_ = take_ticket();
  std::string receipt_field_;

  // In rows.
  std::size_t written_ = 0;
  std::size_t had_already_ = 0;
  std::size_t in_doubt_ = 0;
};

}  // namespace

Result<tables::Outcome> change_rows(Buckets& buckets, const tables::Layout& layout,
                                    std::span<const tables::Key> keys,
                                    const tables::Rows::Edit& edit, const tables::PushId* id) {
  return Change(buckets, layout, keys, edit, id).make();
}

}  // namespace weir::storage::valkey
