target_sources(licol_policy PRIVATE calls.cpp files.cpp hooks.cpp scripts.cpp servers.cpp settings.cpp)
