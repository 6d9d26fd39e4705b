#include "backend/space.h"

#include <charconv>

namespace dnnbench {

std::string Space::name_of(const Choice& choice) const {
  std::string text = name;
  for (std::size_t i = 0; i < knobs.size(); ++i) {
    if (const auto& value = choice[i]) text += fmt::format("_{}{}", knobs[i].label, *value);
  }
  return text;
}

std::optional<Choice> Space::parse(std::string_view full_name) const {
  if (!full_name.starts_with(name)) return std::nullopt;
  Choice choice(knobs.size());
  std::string_view rest = full_name.substr(name.size());
  for (std::size_t i = 0; i < knobs.size(); ++i) {
    if (!rest.starts_with("_" + knobs[i].label)) continue;
    std::int64_t value = 0;
    const auto [end, error] =
        std::from_chars(rest.data() + 1 + knobs[i].label.size(), rest.data() + rest.size(), value);
    if (error != std::errc{}) continue;
    choice[i] = value;
    rest.remove_prefix(static_cast<std::size_t>(end - rest.data()));
  }
  return name_of(choice) == full_name ? std::optional(choice) : std::nullopt;
}

Candidate Space::candidate(const Choice& choice) const {
  Candidate made;
  try {
    made = configure(choice);
  } catch (const Error&) {
    made.fail_with_current_exception();
  }
  made.name = name_of(choice);
  made.recommended = false;
  return made;
}

std::optional<Candidate> find_in(const std::vector<Space>& spaces, std::string_view name) {
  for (const Space& space : spaces) {
    if (const std::optional<Choice> choice = space.parse(name)) return space.candidate(*choice);
  }
  return std::nullopt;
}

}  // namespace dnnbench
