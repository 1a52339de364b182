# shellcheck shell=bash disable=SC2154 # lib.sh has the variables.
set_up() {
    set_up_java
    ln -s /usr/share/maven-repo/* "$SERVED/private/maven/"
    mkdir ~/.m2
    cat >~/.m2/settings.xml <<END
<settings>
  <mirrors><mirror><id>company</id><mirrorOf>*</mirrorOf><url>$registry/maven</url></mirror></mirrors>
  <servers><server><id>company</id><username>me</username><password>$token</password></server></servers>
</settings>
END
    cat >pom.xml <<'END'
<project><modelVersion>4.0.0</modelVersion><groupId>made</groupId><artifactId>app</artifactId><version>1.0</version>
  <properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
  <dependencies><dependency><groupId>made</groupId><artifactId>greet0</artifactId><version>1.0</version></dependency></dependencies>
</project>
END
}

work() {
    local plugins=org.apache.maven.plugins versions=(/usr/share/maven-repo/org/apache/maven/plugins/maven-compiler-plugin/*)
    sed -i "s/greet[0-9]/greet$round/" pom.xml
    rm -rf target
    MAVEN_OPTS=$(java_options) quietly mvn --batch-mode --quiet "$plugins:maven-compiler-plugin:${versions[0]##*/}:compile"
    java -cp target/classes App
    commit "round $round"
}
