target_sources(licol_policy PRIVATE calls.cpp hooks.cpp servers.cpp settings.cpp)
