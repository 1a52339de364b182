target_sources(licol_policy PRIVATE calls.cpp files.cpp harness_guards.cpp hooks.cpp prefix_rules.cpp scripts.cpp servers.cpp settings.cpp)
