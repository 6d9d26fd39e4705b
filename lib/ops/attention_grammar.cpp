// Attention's problem strings: parsed, printed, drawn at random and shrunk.
#include <algorithm>

#include "ops/attention.h"
#include "ops/fuzzing.h"
#include "ops/lengths.h"

namespace dnnbench {
namespace {

// An entry is KEYS or QUERIES:KEYS. Where q equals k, KEYS alone stands for both.
void set_lengths(Attention& attention, const std::string& text) {
  require_listable(attention.batch, std::max(attention.queries, attention.keys));
  attention.ragged = text == "ragged";
  for (const auto& [before, last] : length_entries(text, attention.batch)) {
    const std::int64_t keys = parse_integer(last, "a length", 1, attention.keys);
    const std::int64_t implied = attention.queries == attention.keys ? keys : attention.queries;
    attention.listed.push_back(
        {before ? parse_integer(*before, "a query length", 1, attention.queries) : implied, keys});
  }
}

std::string lengths_text(const Attention& attention) {
  Strings entries;
  for (const auto& [queries, keys] : attention.listed) {
    const bool implied =
        queries == (attention.queries == attention.keys ? keys : attention.queries);
    entries.push_back(implied ? std::to_string(keys) : fmt::format("{}:{}", queries, keys));
  }
  return lengths_attribute(attention.ragged, entries);
}

bool is_attention_layout(std::string_view word) { return word == "bhsd" || word == "bshd"; }

}  // namespace

const Strings& Attention::passes() {
  static const Strings names{"infer", "train", "bwd"};
  return names;
}

OperatorPtr Attention::parse(Fields& fields) {
  auto result = std::make_shared<Attention>();
  Attention& op = *result;
  op.batch = fields.batch('b');
  op.heads = fields.size('h').value_or(1);
  op.kv_heads = fields.size('g').value_or(op.heads);
  op.queries = fields.required_size('q', "queries");
  op.keys = fields.size('k').value_or(op.queries);
  op.head_size = fields.required_size('d', "head size");
  op.types = fields.float_precision();
  fields.accumulator(op.types);
  op.pass = static_cast<AttentionPass>(fields.pass(passes()));
  const std::string layout = fields.layout(is_attention_layout, {"bhsd", "bshd"});
  const bool from_start = fields.flag("causal");
  const bool from_end = fields.flag("causal-end");
  op.has_bias = fields.flag("bias");
  const auto scale = fields.value("scale");
  const auto lengths = fields.value("lengths");
  op.dropout = fields.real("dropout", 0, 0, 0.99);
  fields.finish();

  if (!is_attention_layout(layout)) throw Inapplicable("attention's layouts are bhsd and bshd");
  if (from_start && from_end)
    throw InputError("'causal' and 'causal-end' both give the mask; keep one");
  if (op.heads % op.kv_heads != 0) {
    throw InputError("h={} heads do not split into g={} equal groups; g must divide h", op.heads,
                     op.kv_heads);
  }
  op.heads_inner = layout == "bshd";
  if (from_start || from_end) op.causal = from_start ? Causal::start : Causal::end;
  if (scale) {
    const double given = parse_real(*scale, "scale");
    if (std::abs(given) < 1e-4 || std::abs(given) > 1e2)
      throw InputError("scale={} must have a size from 0.0001 to 100", *scale);
    if (given != op.scale()) op.given_scale = given;
  }
  if (lengths) set_lengths(op, *lengths);
  volume({op.batch, op.heads, op.queries, op.keys});  // Both reject sizes that overflow.
  op.tensors();
  return result;
}

std::string Attention::spec() const {
  std::string text =
      fmt::format("b{}h{}{}q{}k{}d{},{},{},{}", batch, heads,
                  kv_heads == heads ? "" : fmt::format("g{}", kv_heads), queries, keys, head_size,
                  dnnbench::to_string(types), heads_inner ? "bshd" : "bhsd",
                  passes()[static_cast<std::size_t>(pass)]);
  if (causal != Causal::none) text += causal == Causal::start ? ",causal" : ",causal-end";
  if (has_bias) text += ",bias";
  if (given_scale) text += fmt::format(",scale={}", *given_scale);
  text += lengths_text(*this);
  if (dropout > 0) text += fmt::format(",dropout={}", dropout);
  return text;
}

std::string Attention::random_spec(std::uint64_t seed) {
  Dice dice(seed);
  const std::int64_t batch = dice.edge_size(3);
  const std::int64_t groups = dice.edge_size(3);
  const std::int64_t heads = groups * dice.pick({1, 1, 1, 2, 4});
  const std::int64_t queries = dice.edge_size(150);
  const std::int64_t keys = dice.chance(50) ? queries : dice.edge_size(300);
  const std::int64_t size =
      dice.chance(70) ? dice.pick({8, 16, 32, 40, 64, 64, 128}) : dice.edge_size(70);
  std::string text = fmt::format("b{}h{}g{}q{}k{}d{},{}", batch, heads, groups, queries, keys, size,
                                 dice.pick(passes()));
  text += random_float_type(dice);
  text += dice.pick({"", "", ",causal", ",causal-end"});
  if (dice.chance(25)) text += ",bshd";
  if (dice.chance(25)) text += ",bias";
  if (dice.chance(15)) text += dice.pick({",scale=1", ",scale=0.01", ",scale=-0.3"});
  if (dice.chance(15)) text += dice.pick({",dropout=0.1", ",dropout=0.5"});
  if (!dice.chance(30)) return text;
  Strings entries;
  while (std::ssize(entries) < batch) {
    entries.push_back(std::to_string(dice.edge_size(queries)));
    entries.back() += fmt::format(":{}", dice.edge_size(keys));
  }
  return text + lengths_attribute(dice.chance(50), entries);
}

std::vector<std::string> Attention::simplifications() const {
  Shrinker shrinker(*this);
  shrinker.simplify_arithmetic();
  shrinker.reset(&Attention::dropout);
  shrinker.reset(&Attention::has_bias);
  shrinker.reset(&Attention::causal);
  shrinker.reset(&Attention::given_scale);
  shrinker.reset(&Attention::heads_inner);
  shrinker.reset(&Attention::pass);
  shrinker.shrink_ragged_batch();
  for (const auto size : {&Attention::kv_heads, &Attention::heads, &Attention::queries,
                          &Attention::keys, &Attention::head_size})
    shrinker.shrink(size);
  return shrinker.take();
}

}  // namespace dnnbench
