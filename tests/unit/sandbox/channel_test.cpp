#include "sandbox/os/channel.h"

#include <fcntl.h>

#include <gtest/gtest.h>

#include "sandbox/jail/spec.h"

namespace licol::sandbox {
namespace {

TEST(Channel, CarriesAMessageWithDescriptorsThatCloseOnExec) {
  const auto [one, other] = Channel::make_pair().value();
  ASSERT_TRUE(one.send(MessageText(std::string(5000, 'x')), std::array{STDERR_FILENO}));
  const auto received = other.receive<MessageText>();
  ASSERT_TRUE(received);
  EXPECT_EQ(received->message.str(), std::string(1024, 'x'));
  ASSERT_EQ(received->fds.size(), 1);
  EXPECT_EQ(fcntl(received->fds[0].get(), F_GETFD), FD_CLOEXEC);
}

TEST(Channel, RefusesAMessageOfAnotherSize) {
  const auto [one, other] = Channel::make_pair().value();
  ASSERT_TRUE(one.send(std::uint16_t{1}) && one.send(std::uint64_t{2}) && one.send(std::uint32_t{3}));
  EXPECT_TRUE(failed_with(other.receive<std::uint32_t>(), EBADMSG));
  EXPECT_TRUE(failed_with(other.receive<std::uint32_t>(), EBADMSG));
  EXPECT_EQ(other.receive<std::uint32_t>()->message, 3);
}

TEST(Channel, DeliversThePeersLastWordsAndThenItsEnd) {
  auto [one, other] = Channel::make_pair().value();
  ASSERT_TRUE(other.send(1) && one.send(2));
  one.release().reset();
  EXPECT_EQ(other.receive<int>()->message, 2);
  EXPECT_TRUE(failed_with(other.receive<int>(), EPIPE));
}

TEST(Spec, SurvivesEncodingWithAnyBytesInItsNames) {
  const std::string odd("a\n\xff\0b", 5);
  const std::string bytes = encode(
      {{.mounts = {{MountKind::text, "/x", odd}}, .masked = {odd}, .host_root = true}, "name", {{odd}}});
  const JailSpec spec = decode_spec(bytes);
  EXPECT_EQ(spec.view.mounts.at(0).source, odd);
  EXPECT_EQ(spec.view.masked, std::vector{odd});
  EXPECT_EQ(encode(spec), bytes);
  EXPECT_THROW(std::ignore = decode_spec(bytes.substr(0, bytes.size() - 1)), std::exception);
}

}  // namespace
}  // namespace licol::sandbox
