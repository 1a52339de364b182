# A program of its own, so that it costs a run nothing.
licol_program(licol-eval ${LICOL_HELPER_FOLDER}
              fixture.cpp main.cpp options.cpp report.cpp results.cpp runner.cpp suite.cpp trial.cpp verdict.cpp)
target_link_libraries(licol-eval PRIVATE licol_supervisor)
# It spends its time waiting for trials, and compiles faster this way.
target_compile_options(licol-eval PRIVATE -O1)
