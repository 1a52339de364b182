#include <openssl/ssl.h>

#include <random>

#include <gtest/gtest.h>

#include "supervisor/gateway/wire/dns.h"
#include "supervisor/gateway/wire/first_bytes.h"
#include "supervisor/gateway/wire/keys.h"
#include "supervisor/gateway/wire/owned.h"
#include "supervisor/gateway/wire/request.h"
#include "supervisor/secrets/stand_ins/credentials.h"

namespace licol::gateway {
namespace {

std::string hello_for(const char* name) {
  const Owned<SSL_CTX, SSL_CTX_free> context(SSL_CTX_new(TLS_client_method()));
  const Owned<SSL, SSL_free> session(SSL_new(context.get()));
  BIO* output = BIO_new(BIO_s_mem());
  SSL_set_bio(session.get(), BIO_new(BIO_s_mem()), output);
  if (name != nullptr) SSL_set_tlsext_host_name(session.get(), name);
  SSL_connect(session.get());
  char* bytes = nullptr;
  const long size = BIO_get_mem_data(output, &bytes);
  return {bytes, bytes + size};
}

// What the server gets, or "refused".
std::string admitted(std::string request) {
  auto head = HttpReader(HttpReader::Kind::request).take_head(request);
  const policy::NetRules rules({.allow = {{"a.test"}}});
  return !head || !admit_request(head->value(), {"a.test", 80}, {rules, false}).empty()
             ? "refused"
             : head->value().text();
}

TEST(Opening, TellsProtocolsApart) {
  for (const char* text : {"GET / HTTP/1.1\r\n", "\r\nget\t/  http/1.0 \n"})
    EXPECT_EQ(protocol_of(text), Protocol::http) << text;
  for (const char* text : {"SSH-2.0-a b\r\n", "GET key\r\n", "*1\r\n", "\x16\x01"})
    EXPECT_EQ(protocol_of(text), Protocol::other) << text;
  for (const char* text : {"", "\x16", "G", "GET / HTTP/1.1"})
    EXPECT_EQ(protocol_of(text), Protocol::undecided) << text;
  EXPECT_EQ(protocol_of(hello_for("a.test")), Protocol::tls);
}

TEST(Opening, AHelloGivesItsNameOnlyWhenWholeEvenInTinyRecords) {
  const std::string hello = hello_for("a.test");
  for (std::size_t size = 1; size < hello.size(); ++size)
    EXPECT_EQ(read_hello(hello.substr(0, size)).state, Hello::State::incomplete);
  std::string scattered;
  for (const char byte : hello.substr(5)) scattered += std::string("\x16\x03\x01\x00\x01", 5) + byte;
  EXPECT_EQ(read_hello(scattered).server_name, "a.test");
  EXPECT_EQ(read_hello(hello_for(nullptr)).state, Hello::State::whole);
  std::string broken = hello;
  broken[hello.find("a.test") - 1] = 2;
  EXPECT_EQ(read_hello(broken).state, Hello::State::malformed);
}

TEST(Requests, AreWrittenAnewOrRefused) {
  EXPECT_EQ(
      admitted("GET http://A.test:80/x HTTP/1.1\r\nHost: a.test.\r\nA: b\r\n c\r\nUpgrade: h2c\r\n\r\n"),
      "GET /x HTTP/1.1\r\nHost: a.test\r\nA: b c\r\n\r\n");
  EXPECT_EQ(admitted("GET / HTTP/1.1\r\nHost: a.test\r\nContent-Length: 1\r\n\r\n"),
            "GET / HTTP/1.1\r\nHost: a.test\r\nContent-Length: 1\r\nConnection: close\r\n\r\n");
  for (const char* fields :
       {"Content-Length: +1", "Content-Length: 1, 1", "Content-Length : 1",
        "Transfer-Encoding: gzip, chunked", "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked",
        "Connection: a, Host", "A: b\rHost: b.test"}) {
    EXPECT_EQ(admitted(fmt::format("POST / HTTP/1.1\r\nHost: a.test\r\n{}\r\n\r\n", fields)), "refused")
        << fields;
  }
  for (const char* start :
       {"GET / HTTP/1.1", "GET / HTTP/1.1\r\nHost: a.test:81", "GET / HTTP/1.1\r\nHost: a.test@b.test",
        "CONNECT / HTTP/1.0", "GET http://a.test@b.test/ HTTP/1.0", "GET b.test HTTP/1.0",
        "POST / HTTP/1.0\r\nTransfer-Encoding: chunked"}) {
    EXPECT_EQ(admitted(fmt::format("{}\r\n\r\n", start)), "refused") << start;
  }
}

TEST(Dns, AnAnswerCountsOnlyForItsQuestion) {
  const std::string question = make_question("a.test", AF_INET);
  const std::string reply =
      answer_question(question, [](const std::string& name) { return name == "a.test." ? 0xc0000201 : 0; });
  EXPECT_EQ(read_answer(reply, question).value().addresses, std::vector<std::string>{"192.0.2.1"});
  for (const std::size_t changed : {std::size_t{0}, question.find("test")}) {
    std::string other = question;
    other[changed] ^= 1;
    EXPECT_FALSE(read_answer(reply, other));
  }
}

TEST(Keyring, ScrubsAcrossAnyCut) {
  std::mt19937 random(1);
  const Swap key{"sk-abcdefghijklmnop", "sk-ABCDEFGHIJKLMNOP"};
  for (int round = 0; round < 2000; ++round) {
    std::string text;
    for (int part = 0; part < 4; ++part)
      text += key.real.substr(0, random() % 2 == 0 ? random() % 19 : 19) + std::string(random() % 2, '.');
    Keyring whole({key});
    std::string expected = whole.scrub(text);
    expected += whole.flush();
    Keyring keyring({key});
    std::string passed;
    for (std::size_t at = 0, size = 0; at < text.size(); at += size)
      passed += keyring.scrub(text.substr(at, size = 1 + random() % 9));
    passed += keyring.flush();
    ASSERT_EQ(passed, expected);
    ASSERT_EQ(expected.find(key.real), std::string::npos);
  }
  EXPECT_EQ(Keyring({key}).scrub("data: a whole line\n"), "data: a whole line\n");
}

TEST(Keyring, WhatIsHeldBackTellsNothingOfTheKey) {
  const Swap one{"0123456789abcdef", "5555555555555555"};
  const Swap other{"fedcba9876543210", one.stand_in};
  for (std::size_t size = 1; size < one.real.size(); ++size) {
    const std::string guess = "guess " + one.real.substr(0, size);
    EXPECT_EQ(Keyring({one}).scrub(guess), Keyring({other}).scrub(guess));
  }
  Keyring with_spaces(std::vector{Swap{"pass phrase!", "standsinhere"}});
  std::string passed = with_spaces.scrub("\npass ph");
  passed += with_spaces.scrub("rase!\n");
  EXPECT_EQ(passed, "\nstandsinhere\n");
}

TEST(Replies, AreTidiedWhereClientsAreLenient) {
  for (std::string reply :
       {"HTTP/1.1 200\r\nContent-Length: 2\r\n\r\n\n\n", "HTTP/1.1 200 \nContent-Length: 2\n\n\n\n",
        "HTTP/1.1 200 \r\nContent-Length: 2\r\ncontent-length: 2\r\n\r\n\n\n"}) {
    const auto head = HttpReader(HttpReader::Kind::response).take_head(reply);
    EXPECT_EQ(head.value().value().text(), "HTTP/1.1 200 \r\nContent-Length: 2\r\n\r\n");
    EXPECT_EQ(reply, "\n\n");
  }
  std::string ambiguous = "HTTP/1.1 200 OK\nContent-Length: 2\nContent-Length: 3\n\n";
  EXPECT_FALSE(HttpReader(HttpReader::Kind::response).take_head(ambiguous));
}

TEST(Frames, GiveTheirSize) {
  EXPECT_EQ(size_of_frame("\x81\x05"), 7U);
  EXPECT_EQ(size_of_frame("\x81\x85"), 11U);
  EXPECT_EQ(size_of_frame("\x82\x7e\x01\x01"), 4U + 257);
  EXPECT_EQ(size_of_frame({"\x82\x7f\0\0\0\0\0\1\0\0", 10}), 10U + 65536);
  EXPECT_EQ(size_of_frame("\x82\x7e\x01"), std::nullopt);
}

TEST(StandIns, KeepTheShapeAndNothingElse) {
  const std::string uuid = network::stand_in_for("01234567-89ab-cdef-0123-456789abcdef");
  EXPECT_EQ(uuid.find_first_not_of("0123456789abcdef-"), std::string::npos);
  EXPECT_EQ(uuid.rfind('-'), 23U);
  const std::string real = "sk-ant-api03-Made_Up-For.This0Test";
  EXPECT_TRUE(network::stand_in_for(real).starts_with("sk-ant-api03-"));
  EXPECT_EQ(network::stand_in_for(real).size(), real.size());
  std::string text = "aa aaa";
  network::put_stand_ins(text, {{"KEY", {.real = "aa", .stand_in = "ba"}}});
  EXPECT_EQ(text, "ba baa") << "a stand-in is not searched again";
  EXPECT_NE(network::stand_in_for(real), network::stand_in_for(real));
}

}  // namespace
}  // namespace licol::gateway
