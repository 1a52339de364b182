# shellcheck shell=bash disable=SC2154 # lib.sh has the variables.
set_up() {
    local name versions
    for name in greet1 greet2 greet3 greet4; do
        versions=$SERVED/private/go/made.test/$name/@v
        mkdir -p "$versions" "$SERVED/$name/made.test/$name@v1.0.0"
        echo v1.0.0 >"$versions/list"
        echo '{"Version": "v1.0.0"}' >"$versions/v1.0.0.info"
        echo "module made.test/$name" | tee "$versions/v1.0.0.mod" >"$SERVED/$name/made.test/$name@v1.0.0/go.mod"
        echo 'package greet; const Text = "hello"' >"$SERVED/$name/made.test/$name@v1.0.0/greet.go"
        (cd "$SERVED/$name" && zip -qrD "$versions/v1.0.0.zip" made.test)
    done
    go env -w "GOPROXY=$registry/go" GOSUMDB=off GOFLAGS=-modcacherw
    echo "machine web.test login me password $token" >~/.netrc
    quietly go mod init app
}

work() {
    echo "package main; import greet \"made.test/greet$round\"; func main() { println(greet.Text) }" >main.go
    quietly go get "made.test/greet$round@v1.0.0"
    quietly go test
    go run . 2>&1
    commit "round $round"
}
