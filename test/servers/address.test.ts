import t from "tap";
import { parseAddress } from "../../journal/servers/address.ts";

t.test("a URL is stored with its store's name and without its password", async (t) => {
  const cases = {
    "postgres://db/fleet": ["postgres://db/fleet?store=default", false],
    " POSTGRESQL://ann:s3cret@db:5433/fleet?Store=a&sslmode=verify-full\r\n": [
      "postgresql://ann@db:5433/fleet?sslmode=verify-full&store=a",
      true,
    ],
    "postgres://ann:s3@cr:et@[::1]/fleet": ["postgres://ann@[::1]/fleet?store=default", true],
    "postgres:///fleet?host=/run/postgresql&password=s3cret": [
      "postgres:///fleet?host=/run/postgresql&store=default",
      true,
    ],
    "kurrentdb+discover://ann:s3cret@a:2113,b:2113?TLS=false": [
      "kurrentdb+discover://ann@a:2113,b:2113?tls=false&store=default",
      true,
    ],
  };
  for (const [given, expected] of Object.entries(cases)) {
    const { url, hadPassword } = parseAddress(given);
    t.strictSame([url, hadPassword], expected);
    t.strictSame(parseAddress(url).url, url);
  }
});

t.test("a URL that is unclear is refused, and never repeated", async (t) => {
  const unclear = [
    "",
    "host=db password=s3cret",
    "mysql://ann:s3cret@db/fleet",
    "postgres://ann:s3cret",
    "postgres://ann:12/s3cret@db/fleet",
    "postgres://ann:12?s3cret@db/fleet",
    "postgres://ann:s3cret#@db/fleet",
    "postgres://a,b/fleet",
    "postgres://db/fleet?stor=a",
    "postgres://db/fleet?store=",
    "postgres://db/fleet?store=it's",
    "postgres://db/fleet?store=a&store=b",
    "postgres://db/fleet?sslpassword=s3cret",
    "esdb://a%zz@db",
    "esdb://db/fleet",
    "esdb://db?throwOnAppendFailure=false",
  ];
  for (const url of unclear)
    t.throws(() => parseAddress(url), { code: "invalid-input", message: /^(?!.*s3cret)/ }, url);
});
