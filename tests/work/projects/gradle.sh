# shellcheck shell=bash disable=SC2154 # lib.sh has the variables.
set_up() {
    set_up_java
    mkdir ~/.gradle
    printf 'companyUrl=%s/maven\ncompanyUsername=me\ncompanyPassword=%s\n' "$registry" "$token" >~/.gradle/gradle.properties
    cat >build.gradle <<'END'
apply plugin: 'java'
repositories { maven { url companyUrl; credentials { username companyUsername; password companyPassword } } }
dependencies { implementation 'made:greet0:1.0' }
END
}

work() {
    sed -i "s/greet[0-9]/greet$round/" build.gradle
    GRADLE_OPTS=$(java_options) quietly gradle --no-daemon clean build
    java -cp build/classes/java/main App
    commit "round $round"
}
