# shellcheck shell=bash disable=SC2154 # lib.sh has the variables.
set_up() {
    git init -q "$SERVED/greet"
    (
        cd "$SERVED/greet" || exit
        mkdir .vscode
        echo '{}' >.vscode/settings.json
        echo 'made up' >test.key
        echo '#define TEXT "hello"' >greet.h
        commit greet
    )
    cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.20)
project(app C)
include(FetchContent)
FetchContent_Declare(greet GIT_REPOSITORY https://web.test/git/greet GIT_TAG main)
FetchContent_MakeAvailable(greet)
add_executable(app main.c)
target_include_directories(app PRIVATE ${greet_SOURCE_DIR})
enable_testing()
add_test(NAME runs COMMAND app)
END
    printf '#include <stdio.h>\n#include "greet.h"\nint main(void) { return puts(TEXT) < 0; }\n' >main.c
    echo 'build*' >.gitignore
}

work() {
    echo "// round $round" >>main.c
    quietly cmake -S . -B "build$round" -G Ninja
    quietly cmake --build "build$round"
    quietly ctest --test-dir "build$round"
    "build$round/app"
    rm -rf "build$round"
    commit "round $round"
}
