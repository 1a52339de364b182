// Gives the loop an order, and answers its requests until it rests.
#pragma once

#include "supervisor/conductor/recording.h"
#include "supervisor/conductor/toolbox.h"

namespace licol::conductor {

// The lead agent or a sub-agent: one conversation, with the tools and the budget that it has.
class Crew {
 public:
  Crew(Run& its_run, Dialogue& its_dialogue, Workshop& runner, Kit& kit, Budget its_budget, Json tools,
       Bench bench, Recording* replayed)
      : run(its_run),
        dialogue(its_dialogue),
        workshop(runner),
        budget(std::move(its_budget)),
        toolbox(run, workshop, dialogue, budget, kit, std::move(tools), bench),
        recording(replayed) {}

  // `source` is startup, resume or compact.
  [[nodiscard]] Result<> start_session(const std::string& source);

  // Through the hooks. One that starts with a skill's name after a slash brings that skill in.
  [[nodiscard]] Result<> submit_prompt(const std::string& prompt);
  [[nodiscard]] const Skill* skill_named_by(const std::string& prompt) const;

  // Until the model stops and the hooks agree. It is not asked unless the conversation awaits it.
  [[nodiscard]] Result<> work();
  [[nodiscard]] Result<> compact();

  Run& run;
  Dialogue& dialogue;
  Workshop& workshop;
  Budget budget;
  Toolbox toolbox;
  Recording* recording;  // If one takes the model's place.
};

}  // namespace licol::conductor
