// Gives the loop an order, and answers its requests until it rests.
#pragma once

#include "supervisor/conductor/toolbox.h"

namespace licol::conductor {

// All that the parts of a conducted run share.
struct Crew {
  Staff& staff;
  Dialogue& dialogue;
  Workshop& workshop;
  Budget& budget;
  Toolbox& toolbox;
};

// Nothing happens unless the conversation awaits the model.
[[nodiscard]] Result<> have_model_work(const Crew& crew);
[[nodiscard]] Result<> have_compacted(const Crew& crew);

}  // namespace licol::conductor
