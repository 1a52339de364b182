# shellcheck shell=bash disable=SC2154 # lib.sh has the variables.
set_up() {
    local name index=$SERVED/cargo-index
    mkdir -p src ~/.cargo "$index/gr/ee" "$SERVED/files"
    for name in greet1 greet2 greet3 greet4; do
        mkdir -p "$SERVED/$name-1.0.0/src"
        printf '[package]\nname = "%s"\nversion = "1.0.0"\n' "$name" >"$SERVED/$name-1.0.0/Cargo.toml"
        echo 'pub const TEXT: &str = "hello";' >"$SERVED/$name-1.0.0/src/lib.rs"
        tar czf "$SERVED/files/$name.crate" -C "$SERVED" "$name-1.0.0"
        echo "{\"name\": \"$name\", \"vers\": \"1.0.0\", \"deps\": [], \"features\": {}, \"cksum\": \"$(sha256sum "$SERVED/files/$name.crate" | cut -c-64)\"}" >"$index/gr/ee/$name"
    done
    echo '{"dl": "https://web.test/files/{crate}.crate"}' >"$index/config.json"
    (cd "$index" && git init -q && commit index)
    printf '[source.crates-io]\nreplace-with = "mirror"\n[source.mirror]\nregistry = "https://web.test/git/cargo-index"\n[net]\ngit-fetch-with-cli = true\n[http]\ncainfo = "%s"\n' \
        "$SSL_CERT_FILE" >~/.cargo/config.toml
    printf '[package]\nname = "app"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\n' >Cargo.toml
    echo target >.gitignore
}

work() {
    echo "greet$round = \"1\"" >>Cargo.toml
    echo "fn main() { println!(\"{}\", greet$round::TEXT); } #[test] fn runs() { main() }" >src/main.rs
    quietly cargo test
    cargo run --quiet
    commit "round $round"
}
