target_sources(licol_policy PRIVATE calls.cpp hooks.cpp scripts.cpp servers.cpp settings.cpp)
