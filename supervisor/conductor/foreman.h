// Gives the loop an order, and answers its requests until it rests.
#pragma once

#include "supervisor/conductor/recording.h"
#include "supervisor/conductor/toolbox.h"

namespace licol::conductor {

// All that the parts of a conducted run share.
struct Crew {
  Staff& staff;
  Dialogue& dialogue;
  Workshop& workshop;
  Budget& budget;
  Toolbox& toolbox;
  Recording* recording;  // If one takes the model's place.
};

// `source` is startup, resume or compact.
[[nodiscard]] Result<> start_session(const Crew& crew, const std::string& source);
// Through the hooks. One that starts with a skill's name after a slash brings that skill in.
[[nodiscard]] Result<> submit_prompt(const Crew& crew, const std::string& prompt);
[[nodiscard]] const Skill* skill_named_by(const Crew& crew, const std::string& prompt);

// Until the model stops and the hooks agree. It is not asked unless the conversation awaits it.
[[nodiscard]] Result<> have_model_work(const Crew& crew);
[[nodiscard]] Result<> have_compacted(const Crew& crew);

}  // namespace licol::conductor
