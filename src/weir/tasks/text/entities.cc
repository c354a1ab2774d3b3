#include <algorithm>
#include <ranges>
#include <utility>

#include "weir/base/text.h"
#include "weir/tasks/text/vectors.h"
#include "weir/tasks/text/windows.h"

namespace weir {
namespace {

// A token, or the tokens of one word.
struct Unit {
  std::string spelling;
  std::size_t start;  // In characters.
  std::size_t end;
  std::size_t token;
  bool continues;  // The word before it.
  std::vector<float> scores;

  [[nodiscard]] float best_score() const { return std::ranges::max(scores); }
  [[nodiscard]] std::size_t best() const {
    return static_cast<std::size_t>(std::ranges::max_element(scores) - scores.begin());
  }
};

std::string_view kind_of(std::string_view label) {
  return label.starts_with("B-") || label.starts_with("I-") ? label.substr(2) : label;
}

class EntityFinder {
 public:
  EntityFinder(const TextProcessor& model, const WindowedText& text, const TagOptions& options)
      : tokenizer_(&model.tokenizer()),
        labels_(&model.config().labels),
        text_(&text),
        options_(&options),
        unknown_id_(tokenizer_->id_of(model.config().unknown_token)),
        marks_subwords_(tokenizer_->marks_subwords()),
        characters_(text.text) {}

  Status add(const Window& window, const Tensor& logits, std::vector<Entity>& entities) const {
    std::vector<Unit> units = tokens_of(window, logits);
    if (options_->aggregation > Aggregation::simple) {
      WEIR_LET(units, words_of(units));
    }
    const auto joins = [&](const Unit& before, const Unit& next) {
      const std::string label = (*labels_)[next.best()];
      return options_->aggregation != Aggregation::none && !label.starts_with("B-") &&
             kind_of(label) == kind_of((*labels_)[before.best()]);
    };
    for (const auto group : units | std::views::chunk_by(joins)) {
      WEIR_TRY(add_group(group, entities));
    }
    return {};
  }

 private:
  [[nodiscard]] std::vector<Unit> tokens_of(const Window& window, const Tensor& logits) const {
    const auto width = static_cast<std::size_t>(logits.shape().back());
    std::vector<Unit> units;
    for (std::size_t i = window.begin; i < window.end; ++i) {
      const Piece piece = text_->pieces[i];
      const std::size_t token = window.offset + i - window.begin;
      const bool unknown = piece.id == unknown_id_;
      Unit& unit = units.emplace_back(
          std::string(unknown ? text_->text.substr(piece.start, piece.stop - piece.start)
                              : piece.spelling),
          characters_[piece.start], characters_[piece.stop], token, !unknown && continues(piece),
          std::vector(std::from_range, logits.elements<float>().subspan(token * width, width)));
      apply_softmax(unit.scores);
    }
    return units;
  }

  // Where the vocabulary does not say, transformers looks for a space.
  [[nodiscard]] bool continues(const Piece& piece) const {
    if (!marks_subwords_) {
      return piece.start > 0 && !text_->text.substr(piece.start - 1, 2).contains(' ');
    }
    const auto length = std::ranges::count_if(piece.spelling, std::not_fn(continues_character));
    return std::cmp_not_equal(length, characters_[piece.stop] - characters_[piece.start]);
  }

  [[nodiscard]] Result<std::string> text_of(std::span<const Unit> units) const {
    return tokenizer_->join(std::vector<std::string_view>(
        std::from_range, units | std::views::transform(&Unit::spelling)));
  }

  [[nodiscard]] Result<std::vector<Unit>> words_of(std::span<const Unit> tokens) const {
    std::vector<Unit> words;
    for (const auto parts :
         tokens | std::views::chunk_by([](auto&, auto& next) { return next.continues; })) {
      Unit word = parts.front();
      WEIR_LET(word.spelling, text_of(parts));
      word.end = parts.back().end;
      if (options_->aggregation == Aggregation::max) {
        word.scores = std::ranges::max_element(parts, {}, &Unit::best_score)->scores;
      } else if (options_->aggregation == Aggregation::average) {
        for (const Unit& part : parts | std::views::drop(1)) {
          std::ranges::transform(word.scores, part.scores, word.scores.begin(), std::plus());
        }
        for (float& score : word.scores) score /= static_cast<float>(parts.size());
      }
      words.push_back(std::move(word));
    }
    return words;
  }

  Status add_group(std::span<const Unit> group, std::vector<Entity>& entities) const {
    const Unit& first = group.front();
    const bool grouped = options_->aggregation != Aggregation::none;
    Entity entity{(*labels_)[first.best()], 0, first.spelling, first.start, group.back().end};
    if (grouped) entity.label.erase(0, entity.label.find('-') + 1);
    if (std::ranges::contains(options_->ignored_labels, entity.label)) return {};
    for (const Unit& unit : group) entity.score += unit.best_score();
    entity.score /= static_cast<float>(group.size());
    if (grouped) {
      WEIR_LET(entity.word, text_of(group));
    } else {
      entity.token = first.token;
    }
    entities.push_back(std::move(entity));
    return {};
  }

  const Tokenizer* tokenizer_;
  const Labels* labels_;
  const WindowedText* text_;
  const TagOptions* options_;
  std::optional<std::int64_t> unknown_id_;
  bool marks_subwords_;
  CharacterOffsets characters_;
};

// Of those that two windows both found, the longer stays, or else the surer.
std::vector<Entity> without_overlaps(std::vector<Entity> entities) {
  std::ranges::stable_sort(entities, {}, &Entity::start);
  const auto worth = [](const Entity& each) {
    return std::pair(each.end - each.start, each.score);
  };
  std::vector<Entity> kept;
  for (Entity& entity : entities) {
    if (kept.empty() || entity.start >= kept.back().end) {
      kept.push_back(std::move(entity));
    } else if (worth(entity) > worth(kept.back())) {
      kept.back() = std::move(entity);
    }
  }
  return kept;
}

}  // namespace

Result<std::vector<Entity>> find_entities(const TextProcessor& model, const WindowedText& text,
                                          std::span<const Tensor> logits,
                                          const TagOptions& options) {
  const EntityFinder finder(model, text, options);
  std::vector<Entity> entities;
  for (const auto [window, each] : std::views::zip(text.windows, logits)) {
    WEIR_TRY(finder.add(window, each, entities));
  }
  return text.windows.size() > 1 ? without_overlaps(std::move(entities)) : entities;
}

}  // namespace weir
