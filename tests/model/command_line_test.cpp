#include "src/model/command_line.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

#include "platform/quoting.h"
#include "src/model/argument_file.h"

namespace nmtx {
inline namespace model {
namespace {

using ArgumentFiles = std::map<std::string, std::string>;

CommandLine line_of(const std::vector<std::string>& arguments, const ArgumentFiles& files = {}) {
  return CommandLine::of_arguments(arguments, [&files](const std::string& path) {
    return files.contains(path) ? std::optional(files.at(path)) : std::nullopt;
  });
}

std::string shown_of(std::string_view text, const ArgumentFiles& files = {}) {
  const CommandLine line = line_of(ascii::split_quoted(text).words, files);
  EXPECT_EQ(CommandLine::of_text(line.text()), line) << text;
  return line.text();
}

TEST(CommandLine, KeepsWhatRunsAndItsMemoryFlags) {
  EXPECT_EQ(shown_of("/jdk/bin/java -Xmx2G -Dkey=secret -XX:+UseZGC -XX:MaxRAMPercentage=75.0 a.Main secret"),
            "/jdk/bin/java -Xmx2G -XX:+UseZGC -XX:MaxRAMPercentage=75.0 a.Main");
  EXPECT_EQ(shown_of("java -jar -Dkey=secret -Xss1m '/my apps/a.jar' -Xmx1g"),
            R"(java -Xss1m -jar "/my apps/a.jar")");
  EXPECT_EQ(shown_of("java -p secret --module shop/a.Main secret"), "java -m shop/a.Main");
  EXPECT_EQ(shown_of("java-17 --enable-preview --module=shop secret"), "java-17 -m shop");
  EXPECT_EQ(shown_of("java --source 21 src/My.java secret"), "java src/My.java");
  EXPECT_EQ(shown_of("java -cp secret --add-opens secret -version"), "java");
  EXPECT_EQ(shown_of(""), "");
}

TEST(CommandLine, NoFlagCarriesText) {
  for (const char* flag : {"-XX:OnError=secret", "-XX:OnOutOfMemoryError=secret", "-XX:HeapDumpPath=secret",
                           "-Xmxsecret", "-XX:MaxRAM=secret", "-XX:MaxRAM=", "-Xmx", "-XX:+secret",
                           "-XX:Pin=1234", "-Dpin=1234", "-Xlog:secret", "-XX:NativeMemoryTracking=secret",
                           "-agentlib:jdwp=secret", "-javaagent:a.jar=secret"}) {
    EXPECT_EQ(line_of({"java", flag, "Main"}).text(), "java Main") << flag;
  }
}

TEST(CommandLine, OfOtherProgramsOnlyTheProgramIsKept) {
  EXPECT_EQ(shown_of("bash -c 'java -Xmx1g Main secret'"), "bash");
  EXPECT_EQ(shown_of("/jdk/bin/javac secret"), "/jdk/bin/javac");
  EXPECT_EQ(shown_of("'/opt/My App/tool' secret"), R"("/opt/My App/tool")");
  for (const char* title : {"tool secret", "tool --key /secret", "tool key=a/secret", "tool db://secret@a/b"})
    EXPECT_EQ(line_of({title, "", ""}).name(), "tool") << title;
}

TEST(CommandLine, FollowsArgumentFiles) {
  const ArgumentFiles files = {{"flags", "-Xmx1g -Dkey=\"a secret\" # secret\n-cp"},
                               {"whole", "-Xss1m Main secret"},
                               {"path", "secret"}};
  EXPECT_EQ(shown_of("java @flags secret Main secret", files), "java -Xmx1g Main");
  EXPECT_EQ(shown_of("java @whole secret -Xmx1g", files), "java -Xss1m Main");
  EXPECT_EQ(shown_of("java -cp @path Main @whole", files), "java Main");
  EXPECT_EQ(shown_of("java --disable-@files -cp @whole App", files), "java App");
}

TEST(CommandLine, AWordThatMayBeAnArgumentIsNotTakenForTheMainClass) {
  for (const std::string unknown : {"@gone", "--new-option"}) {
    EXPECT_EQ(shown_of("java -Xmx1g " + unknown + " -Xss1m Secret"), "java -Xmx1g");
    EXPECT_EQ(shown_of("java " + unknown + " eyJhbG.eyJzdW.Secret"), "java");
    EXPECT_EQ(shown_of("java " + unknown + " -jar secret"), "java");
    EXPECT_EQ(shown_of("java " + unknown + " -Xss1m com.example.Main secret"),
              "java -Xss1m com.example.Main");
    EXPECT_EQ(shown_of("java " + unknown + " -jar a.jar secret"), "java -jar a.jar");
  }
}

TEST(CommandLine, NoOrderOfOptionsLetsASecretThrough) {
  const std::vector<std::string> options = {"-Dkey=secret", "-cp secret",   "--add-reads secret", "-Xmx1g",
                                            "-ea:secret",   "@flags",       "--add-opens=secret", "@gone",
                                            "-p @gone",     "--new secret", "'-Da=b secret'",     "-server"};
  const std::vector<std::string> mains = {"Main", "-jar a.jar", "-m shop", "@main", "@gone"};
  const ArgumentFiles files = {{"flags", "'-Da=b secret' -cp secret"}, {"main", "Main secret"}};
  std::mt19937 random(5);
  for (int round = 0; round < 2000; round++) {
    std::string text = "java";
    const auto add_options = [&] {
      for (auto left = random() % 5; left > 0; left--) text += " " + options[random() % options.size()];
    };
    add_options();
    text += " " + mains[random() % mains.size()];
    add_options();
    ASSERT_EQ(shown_of(text + " secret", files).find("secret"), std::string::npos) << text;
  }
}

TEST(ArgumentFile, HasQuotesEscapesCommentsAndJoinedLines) {
  EXPECT_EQ(
      words_in_argument_file("a\\b 'c \"d'e\r\n\"f\\t\\\"#\\\r\n   g\" # h\n\"open\ni#j k\n\f'l'# m\nn"),
      (std::vector<std::string>{"a\\b", "c \"de", "f\t\"#g", "open", "ln"}));
}

}  // namespace
}  // namespace model
}  // namespace nmtx
