# The manual is made from these too.
add_library(licol_eval_options STATIC options.cpp)
target_link_libraries(licol_eval_options PUBLIC licol_supervisor)

# A program of its own, so that it costs a run nothing.
licol_program(licol-eval ${LICOL_HELPER_FOLDER}
              fixture.cpp main.cpp report.cpp results.cpp runner.cpp suite.cpp trial.cpp verdict.cpp)
target_link_libraries(licol-eval PRIVATE licol_eval_options)
# It spends its time waiting for trials, and compiles faster this way.
target_compile_options(licol-eval PRIVATE -O1)
