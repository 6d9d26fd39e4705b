#include "ops/post.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "ops/fields.h"

namespace dnnbench {
namespace {

constexpr std::size_t kMostSteps = 16;

struct Spelling {
  Strings names;          // The canonical one first.
  std::size_t least = 0;  // Parameters.
  std::size_t most = 0;
  double a = 1;  // Defaults.
  double b = 0;
  std::string_view example;
};

// In the order of PostKind.
const std::vector<Spelling>& spellings() {
  static const std::vector<Spelling> all{
      {{"scale"}, 1, 1, 1, 0, "scale:0.5"},
      {{"bias"}},
      {{"add", "sum"}, 0, 1, 1, 0, "add or add:0.25"},
      {{"mul"}},
      {{"linear"}, 1, 2, 1, 0, "linear:2:-1"},
      {{"amax"}},
      {{"relu"}, 0, 0, 0, HUGE_VAL},
      {{"relu6"}, 0, 0, 0, 6},
      {{"clipped-relu", "clippedrelu", "relux", "bounded-relu"}, 1, 1, 0, 0, "clipped-relu:20"},
      {{"band-pass", "bandpass", "clamp", "clip"}, 1, 2, 0, 0, "band-pass:2 or band-pass:-1:3"},
      {{"leaky-relu", "leakyrelu", "leaky"}, 0, 1, 0.01, 0, "leaky-relu or leaky-relu:0.2"},
      {{"elu"}, 0, 1, 1, 0, "elu or elu:0.5"},
      {{"sigmoid", "logistic"}},
      {{"tanh"}},
      {{"gelu", "gelu-erf"}},
      {{"gelu-tanh"}},
      {{"swish", "silu"}, 0, 1, 1, 0, "swish or swish:1.702"}};
  return all;
}

PostKind kind_named(const std::string& word) {
  Strings names;
  for (const Spelling& spelling : spellings()) {
    if (std::ranges::count(spelling.names, word) > 0) return static_cast<PostKind>(names.size());
    names.push_back(spelling.names.front());
  }
  throw InputError("unknown step {} in post=; {}", quote(word), suggest(word, names));
}

PostStep parse_step(const std::string& text) {
  const Strings pieces = split(text, ':');
  const PostKind kind = kind_named(hyphenated(pieces.front()));
  const Spelling& spelling = spellings()[static_cast<std::size_t>(kind)];
  const std::size_t given = pieces.size() - 1;
  if (given < spelling.least || given > spelling.most) {
    throw InputError("{} in post= has {}; write {}", quote(text),
                     counted(std::ssize(pieces) - 1, "parameter"),
                     spelling.most > 0 ? spelling.example : spelling.names.front());
  }
  PostStep step{kind, spelling.a, spelling.b};
  const std::string what = "a parameter of " + spelling.names.front();
  if (given > 0) step.a = parse_real(pieces[1], what);
  if (given > 1) step.b = parse_real(pieces[2], what);
  if (step.is_clamp() && given == 1)
    step = {kind, kind == PostKind::band_pass ? -step.a : 0, step.a};
  if (step.is_clamp() && step.a >= step.b)
    throw InputError("{} in post= leaves no range to pass", quote(text));
  return step;
}

// The plus of an exponent, as in 1e+3, joins no steps.
std::string without_exponent_signs(std::string text) {
  for (std::size_t at = 1; (at = text.find("e+", at)) != std::string::npos; ++at) {
    if (std::isdigit(static_cast<unsigned char>(text[at - 1])) != 0 || text[at - 1] == '.')
      text.erase(at + 1, 1);
  }
  return text;
}

}  // namespace

double PostStep::reach() const {
  if (kind == PostKind::swish && a != 0) return 2 / std::abs(a);
  if (is_transcendental()) return kind == PostKind::sigmoid ? 2 : 1.2;
  return is_clamp() && kind != PostKind::relu ? std::max(-a, b) / 1.5 : 0;
}

const std::string& PostStep::name() const {
  return spellings()[static_cast<std::size_t>(kind)].names.front();
}

std::string PostStep::to_string() const {
  const Spelling& spelling = spellings()[static_cast<std::size_t>(kind)];
  std::string text = name();
  if (spelling.most == 2) {
    text += fmt::format(":{}:{}", a, b);
  } else if (spelling.least == 1 || a != spelling.a) {
    text += fmt::format(":{}", is_clamp() ? b : a);
  }
  return without_exponent_signs(text);
}

Post Post::parse(const std::optional<std::string>& text, std::size_t first_tensor) {
  Post post;
  if (!text || text == "none") return post;
  for (const std::string& piece : split(without_exponent_signs(*text), '+')) {
    if (piece.empty()) throw InputError("{} has an empty step", quote("post=" + *text));
    if (post.steps.size() == kMostSteps)
      throw InputError("post= has more than {} steps", kMostSteps);
    PostStep& step = post.steps.emplace_back(parse_step(piece));
    if (step.has_tensor()) step.tensor = first_tensor++;
  }
  return post;
}

std::string Post::random_activation(Dice& dice) {
  return dice.pick({"relu", "relu", "relu", "relu6", "clipped-relu:20", "clipped-relu:0.3",
                    "band-pass:2", "band-pass:-0.7:3", "leaky-relu", "leaky-relu:0.2", "elu",
                    "elu:0.5", "sigmoid", "tanh", "gelu", "gelu-tanh", "swish", "swish:1.702"});
}

std::string Post::random_text(Dice& dice) {
  const auto scale = [&] {
    return std::string("scale:") + dice.pick({"0.5", "0.5", "0.013", "3", "-0.3", "0.001"});
  };
  const auto add = [&] { return dice.pick({"add", "add", "add:0.25", "add:-1.7"}); };
  Strings steps;
  // Libraries fuse this order best.
  if (dice.chance(60)) {
    if (dice.chance(40)) steps.push_back(scale());
    if (dice.chance(30)) steps.emplace_back(add());
    if (dice.chance(60)) steps.emplace_back("bias");
    if (dice.chance(70)) steps.push_back(random_activation(dice));
    if (dice.chance(8)) steps.insert(steps.end(), {"amax", scale()});
  }
  for (std::int64_t more = steps.empty() ? dice.between(1, 5) : 0; more > 0; --more) {
    steps.push_back(dice.chance(40) ? random_activation(dice)
                                    : dice.pick<std::string>({scale(), add(), "bias", "bias", "mul",
                                                              "linear:1.5:-0.4", "amax"}));
  }
  return join(steps, "+");
}

bool Post::has(PostKind kind) const { return std::ranges::count(steps, kind, &PostStep::kind) > 0; }

std::string Post::attribute() const {
  Strings words;
  for (const PostStep& step : steps) words.push_back(step.to_string());
  return empty() ? "" : ",post=" + join(words, "+");
}

AffinePost AffinePost::of(const Post& post, std::string_view library) {
  AffinePost form;
  bool closed = false;  // Nothing more can join the sum.
  for (const PostStep& step : post.steps) {
    if (step.kind == PostKind::scale && !closed && !form.bias) {
      form.alpha *= step.a;
      if (form.add) form.add->a *= step.a;
    } else if (step.kind == PostKind::scale) {
      form.out_scale *= step.a;
      closed = true;
    } else if (step.kind == PostKind::add && !closed && !form.add) {
      form.add = step;
    } else if (step.kind == PostKind::bias && !closed && !form.bias) {
      form.bias = step;
    } else if (step.is_activation() && !closed) {
      form.activation = step;
      closed = true;
    } else if (step.kind == PostKind::amax && !form.amax && form.out_scale == 1) {
      form.amax = step;
      closed = true;
    } else {
      throw Unsupported("{} cannot fuse {} at this place in a chain", library, step.to_string());
    }
  }
  return form;
}

}  // namespace dnnbench
