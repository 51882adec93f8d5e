"""Rows of edge values, and seeded random expressions over them."""

import random
import re
from collections.abc import Iterator

ROWS = 24


def quoted(*texts: str) -> list[str]:
    escapes = {ord("\\"): "\\\\", ord("'"): "\\'", ord("\n"): "\\n", ord("\r"): "\\r", ord("\t"): "\\t"}
    return ["'" + text.translate(escapes) + "'" for text in texts]


def words(text: str) -> list[str]:
    return quoted(*text.split())


def bars(text: str) -> list[str]:
    return quoted(*text.split("|"))


# Each column's type, and the values that it takes in turn, besides NULL.
COLUMNS: dict[str, tuple[str, list[str]]] = {
    "b": ("BOOLEAN", words("true false")),
    "y": ("TINYINT", words("0 1 -1 2 3 -4 7 15 100 125 127 -128")),
    "h": ("SMALLINT", words("0 1 -1 5 -15 128 255 1000 32767 -32768")),
    "i": ("INT", words("0 1 -1 2 7 -45 100 365 32768 46341 1700000000 2147483647 -2147483648")),
    "l": ("BIGINT", words("0 1 -1 3 150 -12345 1699162200 2147483648 3037000500 9007199254740993 9223372036854775807 -9223372036854775808")),
    "f": ("DOUBLE", words("0 -0.0 1 -1 0.1 0.5 -2.5 1.005 2.675 127.9 1e-4 1e7 9999999.5 123456.789 2147483647.5 1e15 9.3e18 1e300 1e-300 NaN Inf -Inf")),
    "m": ("DECIMAL(12,2)", words("0 1 -1 0.01 0.05 -0.5 2.5 12.35 -127.99 1000 9999999999.99 -9999999999.99")),
    "p": ("DECIMAL(5,5)", words("0 0.5 -0.5 0.00001 0.12345 0.99999 -0.99995")),
    "w": ("DECIMAL(38,18)", words("0 1 -1 1e-18 0.333333333333333333 -2.5 18.446744073709551616 12345678901.234567890123456789 99999999999999999999.999999999999999999")),
    "z": ("DECIMAL(38,0)", words(f"0 1 -7 55 9223372036854775808 -18446744073709551616 12345678901234567890123456789 {'9' * 38} -{'9' * 38}")),
    "q": ("DECIMAL(38,37)", words(f"0 1 -1.5 1e-37 3.1415926535897932384626433832795028841 9.{'9' * 37}")),
    "s": ("STRING", bars("|a|abc|ABC| a b  |a,b,,c,|,a|xxabxx|Ann@Test.example|100%|a_c|a\\c|a.b.c|Straße|ΟΔΟΣ ΣΑΣ|İǅﬁ|日本語|abc\n|a\r\nb\r\n|\ta1 b22\t|aaa|é,É|12-345")),
    "u": ("STRING", bars("|a|b|ab| |,|x|é|aa|😀|a😀b|%|_|a%|%c|a_c|.|\\")),
    "n": ("STRING", bars("0|1|-1|+7| 42 |007|127|128|1.0|1.5|-2.555|.5|5.|1e2|1E-3|1d|2147483648|9223372036854775808|NaN|-inf||x|1 2")),
    "o": ("STRING", bars("true|FALSE|t|N| yes |0|2|on|\t3\n|-|+|.|1e|1e400|0x10|1_0|1,000|Infinity|nan|-0|1e39|1.2.3|1f")),
    "e": ("STRING", bars(
        "2024-02-29|2023-02-29|2024|2024-3|2024-3-5|2024-03-10 02:30:00|2023-11-05 01:30:00|2024-01-31T23:59:59.999999|2024-01-31 1:2:3|"
        "2024-01-31 12|2024-01-31 12:30|2024-01-31 12:30:45.1234567|2024-01-31T12:30:45Z|2024-01-31 12:30:45+05:30|2024-01-31 12:30:45 -0800|"
        "2024-07-01 00:00:00 Europe/Paris| 1582-10-10 |2024-01-31 24:00:00|2024-01-31 junk|2024-01-31T|24-01-31|20240131|1969-12-31 23:59:59.5"
    )),
    "g": ("STRING", bars(
        "31/01/2024|1/2/2024|01/02/24|20240131|20240131123045|31-Jan-2024|31-JANUARY-2024|Feb 3, 2021 4:05 PM|12:05 am|2024-060|2024-01-31T12:30:45.12+01:00|"
        "2024-01-31T12:30:45+0130|2024-01-31 12:30:45.123|2024-01-31 12:30:45|2024-01-31|30/02/2024|930|24|2024-01-31 12:30:45 UTC|2024-01-31 12:30:45.|"
        "2024-01-31 12:30:45 GMT+2|2024-01-31 12:30Z|2024-01-31 12:30:60"
    )),
    "d": ("DATE", words("1970-01-01 1969-12-31 2024-02-29 2023-12-31 2024-03-10 2018-11-04 1582-10-10 1900-03-01 0001-01-02 9999-12-30")),
    "t": ("TIMESTAMP", words(
        "1970-01-01T00:00:00Z 1969-12-31T23:59:59.5Z 2024-02-29T12:34:56.789012Z 2024-03-10T07:00:00Z 2024-03-10T06:59:59.999999Z 2023-11-05T05:30:00Z "
        "2023-11-05T06:30:00Z 2018-11-04T12:00:00Z 2021-01-03T00:00:00.1Z 1850-06-15T01:02:03Z 0001-01-02T00:00:00Z 9999-12-30T23:59:59Z 2100-07-01T12:00:00Z"
    )),
    "x": ("BINARY", bars("|a|abc|é|ab")),
    "ai": ("ARRAY<INT>", ["array()", "array(1)", "array(1, NULL, 3)", "array(1, 2)", "array(300, -1, 0, 4)"]),
    "at": ("ARRAY<STRING>", ["array()", "array('')", "array('a', NULL, 'b')", "array('1', '2')", "array(NULL)"]),
    "mp": ("MAP<STRING,INT>", ["map()", "map('a', 1)", "map('b', NULL, 'a', 200, '', 3)"]),
    "st": ("STRUCT<a:INT,b:STRING>", ["named_struct('a', 1, 'b', 'x')", "named_struct('a', NULL, 'b', '2')", "named_struct('a', 300, 'b', NULL)"]),
}  # fmt: skip

TYPES = "BOOLEAN TINYINT SMALLINT INT BIGINT DOUBLE DECIMAL DECIMAL(12,2) DECIMAL(3,3) DECIMAL(38,18) DECIMAL(38,0) STRING BINARY DATE TIMESTAMP".split()
COMPLEX_TYPES = ["ARRAY<TINYINT>", "ARRAY<STRING>", "MAP<STRING,TINYINT>", "STRUCT<c:TINYINT,d:INT>"]

# What may stand for each {name} of a form without nesting further.
LEAVES: dict[str, list[str]] = {
    "bool": "b b b true false NULL".split(),
    "int": "y h i l y h i l 0 1 -1 2 10 100 3L 2Y 2147483647 -9223372036854775808".split(),
    "num": "y h i l f f m m p w z q n 2 100 0.5 -1.25 100.00 0.001 1e0 2.5D 3BD 12345678901234567890 NULL".split(),
    "text": "s s s u u n".split() + bars("a|| |b,|é"),
    "date": ["d", "d", "t", "e", "DATE'2024-01-31'"],
    "time": ["t", "t", "d", "e", "TIMESTAMP'2024-03-10 02:30:00'"],
    "array": ["ai", "at"],
    "any": [*COLUMNS, "NULL", "1", "1.5", "'1'", "X'61'"],
    "small": "y y 0 1 2 3 5 -1 -2 -7 NULL".split(),
    "places": "0 1 2 5 20 -1 -2 -10 -19".split(),
    "type": TYPES + COMPLEX_TYPES,
    "number_type": TYPES[1:11],
    "cast": ["CAST", "TRY_CAST"],
    "arithmetic": "+ - * / %".split(),
    "compare": "= != <> == < <= > >= <=>".split(),
    "not": ["", "NOT "],
    "like": ["u", "u"] + bars("%|_||a%|%c|%b%|a_c|a\\_c|%\\%|%\\\\%|_%_|%a%b%|%_b_%|%@Test.example|__語|%a_|a%a%a|%._"),
    "regexp": quoted(
        "", ",", "a", "\\.", ".", "b*", "a|b", "(a)(b)?", "^a", "c$", "(\\w+)$", "^\\s+|\\s+$", "\\s", "\\S+", "(\\d+)-(\\d+)", "[^a-c]", "[a\\-,]+",
        "(?i)abc", "(?i)[A-B]", "(?i)é", "(?iu)é", "(?s)a.*", "(.*?)(,|$)", "\\p{L}+", "\\p{Upper}", "\\P{Alpha}", "\\p{IsGreek}", "\\Qa.b\\E", "(?<n>a{2,})",
        "\\x61\\u0062", "\\h", "\\R", "$", "^", "a\\z", "[]a]", "(?:x|a)+?", "\\W",
    ),
    "replacement": bars("|X|$0$0|<$1>|\\$|$10|é"),
    "format": bars(
        "yyyy-MM-dd|yyyy-MM-dd HH:mm:ss.SSS|yy/M/d H:m:s|y yyy yyyyy|MMM MMMM LL LLL|E EEEE|D DD DDD|h:mm a|hh KK kk k|S SSSSSS SSSSSSSSS|Q QQ QQQ QQQQ|"
        "X XX XXX XXXX XXXXX|x xx xxx Z ZZZZZ|'at' HH 'o''clock' ''|yyyy年MM月[dd]"
    ),
    "parser": bars(
        "dd/MM/yyyy|d/M/y|dd/MM/yy|yyyyMMdd|yyyyMMddHHmmss|dd-MMM-yyyy|dd-MMMM-yyyy|MMM d, yyyy h:mm a|hh:mm a|yyyy-DDD|yyyy-MM-dd'T'HH:mm:ss.SSSXXX|"
        "yyyy-MM-dd'T'HH:mm:ssZ|yyyy-MM-dd'T'HH:mm:ssX|yyyy-MM-dd HH:mm:ss.SSSSSS|yyyy-MM-dd[ HH:mm:ss[.SSS]]|yyyy-MM-dd|yyyy-M-d H:m:s|Hmm|kk|yyyy|"
        "yyyy-MM-dd HH:mm:ss VV|yyyy-MM-dd HH:mm:ss z|yyyy-MM-dd HH:mmX"
    ),
    "unit": words("year YYYY quarter mon MM week day DD hour minute second millisecond microsecond"),
    "written": ["e", "g", "g"],
}  # fmt: skip

CHOICES = ["if({bool}, {T}, {T})", "coalesce({T}, {T})", "nvl({T}, {T})", "nullif({T}, {T})", "CASE WHEN {bool} THEN {T} WHEN {bool} THEN {T} END",
           "CASE {num} WHEN {num} THEN {T} WHEN 1 THEN {T} ELSE {T} END"]  # fmt: skip

FORMS: dict[str, list[str]] = {
    "bool": [
        "({num} {compare} {num})", "({num} {compare} {num})", "({text} {compare} {text})", "({time} {compare} {date})", "({array} {compare} {array})",
        "({bool} AND {bool})", "({bool} OR {bool})", "(NOT {bool})", "(b OR {bool} AND NOT i < l + 1)", "({any} IS {not}NULL)", "({bool} IS {not}TRUE)",
        "({num} IS {not}DISTINCT FROM {num})", "({num} {not}IN ({num}, {num}, 1))", "({text} {not}IN ('a', {text}, NULL))", "({num} {not}BETWEEN {num} AND {num})",
        "({text} {not}LIKE {like})", "(s {not}ILIKE {like})", "(s LIKE '%!%' ESCAPE '!')", "(s {not}RLIKE {regexp})",
    ],
    "int": [
        "({int} + {int})", "({int} - {int})", "({int} * {int})", "({int} % {int})", "({int} div {int})", "(- {int})", "length({text})", "year({date})",
        "month({date})", "quarter({date})", "day({date})", "hour({time})", "minute({time})", "second({time})", "datediff({date}, {date})", "unix_timestamp({time})",
        "unix_timestamp({written}, {parser})", "ai[{small}]", "mp[{text}]", "st.a", "mp.a", "size({array})",
    ],
    "num": [
        *["({num} {arithmetic} {num})"] * 8, "({num} div {num})", "(1 + m * 2 - -y % 3)", "(- {num})", "abs({num})", "round({num})", "round({num}, {places})",
        "round({num}, {places})", "floor({num})", "ceil({num})", "floor(m, {places})", "ceil(i, {places})", "{cast}({num} AS {number_type})", "greatest({num}, {num})",
        "least({num}, {num}, {num})", "{int}",
    ],
    "text": [
        "concat({text}, {text})", "({text} || {any} || {text})", "concat_ws({text}, {text}, {array}, {any})", "substr({text}, {small})", "substr({text}, {small}, {small})",
        "substring({text} FROM i FOR {int})", "trim({text})", "ltrim({text})", "rtrim({text})", "trim(BOTH {text} FROM {text})", "trim(LEADING {text} FROM {text})",
        "rtrim({text}, {text})", "lower({text})", "upper({text})", "replace({text}, {text})", "replace({text}, {text}, {text})", "lpad({text}, {small})",
        "lpad({text}, {small}, {text})", "rpad({text}, {small}, {text})", "regexp_replace(s, {regexp}, {replacement})", "regexp_replace(s, {regexp}, 'X', 2)",
        "regexp_extract(s, {regexp})", "regexp_extract(s, {regexp}, 0)", "md5({text})", "sha2({text}, 224)", "sha2(x, 0)", "sha2(s, 384)", "sha2(u, 512)",
        "date_format({time}, {format})", "from_unixtime({int})", "from_unixtime(i, {format})", "CAST({any} AS STRING)", "{array}[{small}]", "st.b",
    ],
    "date": ["to_date({time})", "to_date({written}, {parser})", "date_add({date}, {small})", "date_sub({date}, h)", "(d + {small})", "(d - h)"],
    "time": ["to_timestamp({date})", "to_timestamp({written}, {parser})", "date_trunc({unit}, {time})", "{cast}({num} AS TIMESTAMP)"],
    "array": ["split(s, {regexp})", "split(s, {regexp}, {small})", "split({text}, '')", "array({num}, {num})", "array({text}, {text}, NULL)", "concat({array}, {array})"],
    "any": [
        "{bool}", "{num}", "{text}", "{date}", "{time}", "{array}", "{cast}({any} AS {type})", "map({text}, {num}, {text}, {num})", "map({num}, {text}, {num}, NULL)",
        "named_struct('a', {num}, 'b', {any})", "array(st, NULL).b",
    ],
}  # fmt: skip

# Each of these is tried with every filling, which covers the tables of casts, coercions and patterns.
EXHAUSTIVE = [
    "CAST({column} AS {type})", "TRY_CAST({column} AS {type})", "to_timestamp({written}, {parser})", "date_format(t, {format})", "date_trunc({unit}, t)",
    "regexp_replace(s, {regexp}, '<$0>')", "split(s, {regexp})", "s LIKE {like}", "round({number}, {places})", "{number} {arithmetic} {number}",
    "{sample} + {sample}", "{sample} / {sample}", "{sample} div {sample}", "{sample} < {sample}", "{sample} IN ({sample})", "{sample} - {sample}", "nullif({sample}, {sample})",
    "coalesce({sample}, {sample})", "{unary}({sample})",
]  # fmt: skip
FILLINGS = LEAVES | {
    "column": list(COLUMNS),
    "number": "i l f m p w z q 7".split(),
    "sample": "b y l f m n d t x ai st NULL".split(),
    "unary": "abs round floor ceil length lower trim md5 to_date to_timestamp year hour unix_timestamp from_unixtime concat size not - +".split(),
}

HOLE = re.compile(r"\{([a-z_]+)\}")


def every_filling(form: str) -> Iterator[str]:
    hole = HOLE.search(form)
    if not hole:
        yield form
        return
    for rest in every_filling(form[hole.end() :]):
        for filling in dict.fromkeys(FILLINGS[hole[1]]):
            yield form[: hole.start()] + filling + rest


def expression(chance: random.Random, kind: str, depth: int) -> str:
    """Returns an expression of a kind. Now and then a part is of any type at all, to try the coercions."""
    if kind not in FORMS or depth == 0:
        return chance.choice(LEAVES[kind])
    form = chance.choice(CHOICES).replace("{T}", "{" + kind + "}") if chance.random() < 0.12 else chance.choice(FORMS[kind])

    def fill(hole: re.Match[str]) -> str:
        part = "any" if hole[1] in FORMS and chance.random() < 0.05 else hole[1]
        return expression(chance, part, chance.randrange(depth))

    return HOLE.sub(fill, form)


def expressions(chance: random.Random, count: int) -> list[str]:
    found = [sql for form in EXHAUSTIVE for sql in every_filling(form)]
    kinds = ["bool", "int", "num", "num", "text", "text", "date", "time", "array", "any"]
    found += [expression(chance, chance.choice(kinds), chance.randint(1, 3)) for _ in range(count)]
    return list(dict.fromkeys(found))


def rows(chance: random.Random) -> list[list[str]]:
    """Returns each row as one constant expression for each column."""
    columns = []
    for kind, values in COLUMNS.values():
        cells = (["NULL"] + values * ROWS)[:ROWS]
        chance.shuffle(cells)
        columns.append([f"CAST({cell} AS {kind})" for cell in cells])
    return [list(row) for row in zip(*columns)]
