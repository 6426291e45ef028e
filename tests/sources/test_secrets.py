"""Every secret here is invented. In a case, «» encloses what must go."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lumen_pipeline.sources import messages
from lumen_pipeline.sources.registry import add_source
from lumen_pipeline.sources.scan import scan
from lumen_pipeline.sources.secrets import (
    prose,
    remove_from_name,
    remove_secrets,
    shapes,
    states_credential,
    structured,
)
from lumen_pipeline.sources.secrets.anchors import AnchoredPattern
from lumen_pipeline.store.evidence import Evidence
from lumen_pipeline.store.parquet import read_table

# Keys are assembled, so that scanners of repositories do not take them for real ones.
BODY = "q7Lm2Xv9Rt4Kw8Zp1Nc6Hb3Jd5Fg0Ys7Ae2U"
KEYS = [
    *(
        prefix + BODY
        for prefix in ("sk-", "sk-ant-api03-", "sk_live_", "ghp_", "glpat-", "hf_", "xoxb-12-", "AIza", "")
    ),
    "AKIA" + BODY[:16].upper(),
    f"eyJ{BODY}.eyJ{BODY}.{BODY}",
    f"-----BEGIN RSA {'PRIVATE'} KEY-----\n{BODY}\nab==\n-----END RSA PRIVATE KEY-----",
    f"-----BEGIN OPENSSH {'PRIVATE'} KEY-----\n{BODY}\n{BODY}",
]
TOLD = [
    *(f"I use «{key}». Is that all right?" for key in KEYS),
    "postgres://app:«p@ss»@db.example.org/shop",
    "redis://:«marmalade»@cache:6379",
    "https://example.org/v1?api_key=«a81b72c63d54»&page=2",
    "export DB_PASSWORD=«marmalade»",
    'connect(user="al", password="«open sesame»")',
    '{"clientSecret": "«plumjam»", "port": 80}',
    "password: «Plum7jam»\nhost: db",
    "STRIPE_KEY=«9f8e7d6c5b4a39281706»",
    "curl -u al:«marmalade» -H 'Authorization: Bearer «a81b72c63d54»'",
    "mysql -u root -p«marmalade» shop",
    "My card is «4111 1111 1111 1111», CVV «123».",
    "Charge «378282246310005» today.",
    "My password is «Plum7jam!» and I like it.",
    "My password is «marmalade».",
    "my wifi password's «otterpond» btw",
    "The password for my bank, which is new, is «Plum7jam».",
    "The wifi password at the cabin is “«blue heron 44»”.",
    "I changed my password to «Plum7jam» yesterday.",
    "I changed the router password. It's now «Plum7jam».",
    "«Plum7jam» is my email password.",
    "Log in with username al and password «Plum7jam».",
    "My login is al / «Plum7jam».",
    "The passphrase is «violet anchor mango drum».",
    "**Password:** «Plum7jam»",
    "My PIN is «4821».",
    "My pin's «1987», the year I was born.",
    "The code for the front door is «48-21-77».",
    "The door code is «4821#» and the alarm code is «9 0 1 7».",
    "Use gate code «5512» after six.",
    "The combination to my bike lock is «314».",
    "My recovery codes are «a1b2-c3d4», «e5f6-a7b8» and «c9d0-e1f2».",
    "Backup codes:\n- «1234 5678»\n- «8765 4321»\nKeep them.",
    "The user pasted `«live_Otter7731pondHeron42»` for a trial.",
    "The new password will be «plum_jam_toast».",
    'I always use the password "«marmalade»" at work.',
    "user: al, pass: «Plum7jam»",
    "The garage opens with «7741».",
    "The gate by the bins unlocks when you punch in «90417».",
    "Tell the plumber to type «50912» at the side gate.",
    "Mein Passwort ist «Plum7jam».",
    "我的密码是«plum7731»，别忘了。",
    "The API key for staging is «a81b72c63d54».",
    "SECRET_KEY_BASE=«4f9c2a7be1d3408f9a6c5e2b7d1f0a3c»",
    "DB_PASSWORD_PROD=«Kv7mountainQ2»\nAPI_KEY_2=«zz81hfk29dj38sk2»",
    "MYSQL_ROOT_PASSWORD=«Sommer(2026)x»",
    "POSTGRES_PASSWORD=«$unshine»",
    "password: «Blue.Falcon.River»",
    "spring.mail.password=«coldbrew»",
    "postgres://app:«aB3/xY9zQ1»@db.example.com/prod",
    "redis-cli -h cache -a «Rds7Qw9xLm2»",
    "docker login -u maren -p «marmalade» registry.example.com",
    "curl -H 'Cookie: sessionid=«k3j4h5g6f7d8s9a0q1w2»; theme=dark'",
    "curl https://api.example.com \\\n  -u maren:«Fj0rdP4ssw» \\\n  -d x=1",
    "<username>maren</username><password>«Mvn8Kq2zLp»</password>",
    "define('DB_PASSWORD', '«Wp8Kq2zLpx»');",
    "- name: DB_PASSWORD\n  value: «K8sKq2zLpx»",
    "smtp.login('al', '«plum jam»')",
    "| Site | Password |\n|---|---|\n| Netflix | «Tbl8Kq2zLp» |\n| Mail | expired |",
    "name,password,url\nbank,«marmalade»,bank.example",
    "Pay «DE89 3704 0044 0532 0130 00» from May.",
    "My bank account number is «12345678901» and the routing number is «021000021».",
    "Maren Berg, 1988-04-02, «219-09-9998»",
    "My National Insurance number is «QQ 12 34 56 C».",
    "My passport number is «X4820193».",
    "My national ID number is «02048812345».",
    "My seed phrase is: «ripple, lunar, canvas, oyster, velvet, timber,\n"
    "anchor, gravel, puzzle, meadow, falcon, harbor»",
    "My password is «butterfly».",
    "My wifi password is «purple monkey».",
    "My wifi password is «Lightning».",
    "My password is «Summer 2026!»",
    "The wifi is BergHome / «Kaffe4Alle»",
    "My passwords are «Hunter2xq» and «Dragon77z».",
    "I use «Sn0wman88» for my Netflix password.",
    "I log in to the router with admin and «R0uter!99».",
    "My 2FA setup key is «JBSW Y3DP EHPK 3PXZ»",
    "The answer to my bank's security question is «Kowalczyk».",
    "The password is my dog and the year, so «Rufus2016»",
    "The key safe is by the porch, «3972» gets you in.",
    "My PIN is «four eight one five».",
    "Is «Ocelot-Window-93» a strong password?",
    # A value that is no word, near a word for a credential.
    "I keep forgetting the password. Pretty sure I set «Mango&Lime» last time.",
    "«Falcon_99x» - that's the vpn password",
    "htpasswd -b .htpasswd al «Qw8rty7x»",
    "heres the key for the weather api «4be19a0c77d2f3e8a1b5c9d0»",
    "in case I lose 2fa: «8f3a1-77c2d» «19bd0-aa4e7»",
    "kata sandi saya «kucing99»",
    # Beside an account's name, or unmistakable.
    "maren@example.com:«Sunny2291»",
    "ipmitool -U ADMIN -P «Ipm1pass» power on",
    "The Disney one is «Frozen2!elsa»",
    "username maren password «fjordland»",
    # A number near a lock, a code or a label.
    "«8824» is what you put in the keypad",
    "el código de la alarma es «6618»",
    "Garage: «7719»\nAlarm: «2204»",
    "passport expires in june, number is «PA7712093»",
    "my visa «4111 1111 1111 1111» 03/27 «552»",
    # Dictated, run together, or in another language.
    "door code «double seven three one»",
    "the password is «capital B banana seven exclamation mark».",
    "the password is «bananabread» with a capital B",
    "gpg --passphrase «owlfeather» -d notes.gpg",
    "Das Passwort ist «Sonnenblume».",
    "Draft a note. «<private>I have epilepsy.\nI take lamotrigine.</private>» Keep it short.",
    "a «<PRIVATE>b <private>c</private> d</Private>» e «<private>f</private>»",
    "Draft a note. «<private>I have epilepsy, and the tag is never closed.»",
]
ORDINARY = [
    "I forgot my password again.",
    "Type 8080 in the port field.",
    "The door of the shed opens if you press hard.",
    "Forgot my password, it's 10pm and I'm tired.",
    "My password is too weak, and the PIN is wrong.",
    "The password is stored in 1Password.",
    "My password manager is KeePass2.",
    "I moved every password to 1Password.",
    "The password is case-sensitive.",
    "The password is 16 characters long, and the hash is argon2id.",
    "Password reset is broken since 2024-03-01.",
    "I changed my password in 2021.",
    "The LED pin is 13, and we pin numpy to 1.26.4.",
    "The token limit is 128000, and the secret is patience.",
    "The error code is 5003 and my zip code is 10115.",
    "The secret to good bread is time.",
    "Commit 9fceb02d0ae598e95dc970b74767f19372d61af8 at 1768292040000.",
    "Order 0120a4f9-196a-4f9e-b9f5-23f31f914da7, ISBN 9780306406157.",
    "https://example.org:8080/a@b and ssh://git@example.org/repo",
    "postgres://app:${DB_PASSWORD}@db/shop",
    "password = os.environ['DB_PASSWORD']",
    "def login(password: str, token: Token | None = None): ...",
    "connect(password=password, api_key=settings.api_key, max_tokens=4096)",
    "API_KEY=<your-key> PASSWORD=$SECRET SECRET_KEY=",
    "user, password = get_auth(urls[scheme])\nquote(passwd, safe='')",
    "The user pasted `20260112_add_users_table` and shared Report_2026_Final_Version.pdf.",
    "token = get_token()\nsort_key = 'created_at'",
    "I use sk-learn-style-estimators and AbstractSingletonProxyFactoryBean2Impl.",
    "Pass --password on the command line, or use Bearer authentication.",
    "The secret is 350-degree oven and patience.",
    "My secret is 24-hour-fermentation.",
    "The pin is 10mm long.",
    "GPIO pin 1234 is wrong.",
    "My PIN code is 560034, in Bangalore.",
    "The rolling pin is 450 grams.",
    "The pin to the header is 5V-tolerant.",
    "My library card number is 21234000123456.",
    "I bought a card for mum, ISBN 9780141036144.",
    "My visa application number is 1234567890123.",
    "My graphics card order is 1123456789012345.",
    "The sheet id is 1BxiMVs0XRA5nFMdKvBdBZjgmUUqptlbs74OgvE2upms",
    "My bitcoin address is 1A1zP1eP5QGefi2DMPTfTL5SLmv7DivfNa",
    "The building code is 2021-IBC.",
    "The building code is 2018.",
    "The password is plain ascii text.",
    "Password: minimum eight characters.",
    "The primary_key = customer2024_account_id",
    "sort_key: created2024_desc_order",
    "The access code is 403.",
    "My password for work is overkill.",
    "My password is Bitwarden.",
    "My least favourite thing about the password is rotation.",
    "Our PW is 5:30pm on Thursday.",
    "My OTP is 4ever Jim and Pam.",
    "I entered 1500 calories at the gym locker room.",
    "I punched in 0830 at the building and left at five.",
    "I never share my password, it's 100% private.",
    "The problem with my password is length.",
    "My seed words for the poem are autumn river lantern.",
    "Tracking number 4012888888881881 from FedEx.",
    "My login is maren@example.com / SSO-only-account.",
    "Use the <private> tag, or write `<private>` and `</private>`.",
    "PASSWORD_RESET_TIMEOUT=259200\nTOKEN_FILE=/run/a81b72c63d54",
    "My current account is 12450 overdrawn.",
    "Part number 250-40-1180, and DE89 3704 0044 0532 0130 01 is no IBAN.",
    "The wifi dropped during the Euro2028 final.",
    "Reset the password for user jsmith42 on srv-db01.",
    "My login is maren88 but I forgot the password.",
    "ssh -p 2222 root@10.0.0.4 asks for a password",
    "The garage bill is 1245.",
    "Access denied, code 1045 from MySQL.",
    "Passport renewal ref 88120934 is pending.",
    "The password is hardcoded somewhere in the repo.",
    "Mein Passwort ist abgelaufen.",
    "La clave es practicar.",
]
EXCHANGES = [
    ["What's the wifi password?", "«marmalade»"],
    ["I can set that up. What is your PIN?", "Sure, it's «4821»."],
    ["Could you give me the door code for the note?", "Yes, «4821», and the bins go out on Monday."],
    ["Please enter the admin password:", "«Plum7jam»"],
    ["My password is «Plum7jam».", "Do not reuse «Plum7jam» elsewhere."],
    ["What's the wifi password?", "I forgot it."],
    ["What's the wifi password?", "Sorry, no idea."],
    ["Which password manager do you use?", "Bitwarden"],
    ["Did you change your password?", "Yes, in 2024."],
    ["What is the error code?", "5003"],
    ["Do you need help resetting your password?", "Netflix"],
    ["Do you have the door code?", "No, but I live at 1420 Elm Street, flat 2204."],
    ["My PIN is «1500».", "My rent is 1500 and I ran 1500 metres. Is «1500» a weak PIN?"],
    ["My password is «butterfly».", "Do not use '«butterfly»'. A butterfly is too easy."],
    ["And your passport number?", "ok «533801946»"],
    ["Which code does the alarm take?", "«7731»"],
    ["Wie lautet dein Passwort?", "«Hase2291»"],
]


@pytest.mark.parametrize("marked", [[text] for text in TOLD + ORDINARY] + EXCHANGES, ids=lambda texts: texts[-1][:40])
def test_secrets_go_and_nothing_else(marked):
    expected = [re.sub("«[^»]*»", "[secret removed]", text) for text in marked]
    assert remove_secrets([re.sub("[«»]", "", text) for text in marked]) == expected
    assert remove_secrets(expected) == expected


@pytest.mark.parametrize(
    "marked",
    [
        "2026-03-01 wifi password is «Fnm8Kq2zLp».md",
        "home/2026-03-02-door-code-«58213».md",
        "the garage opens with «7741».md",
        "ssn «219-09-9998»/notes.txt",
        f"«sk-proj-{BODY}»",
        f"chatcmpl-{BODY}",
        "passwords-2025/password manager comparison.md",
        "agent:main:telegram:4471902883",
    ],
)
def test_names_lose_their_secrets_and_keep_their_random_ids(marked):
    assert remove_from_name(re.sub("[«»]", "", marked)) == re.sub("«[^»]*»", "[secret removed]", marked)


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("Dana's password is amazing.", True),
        ("Dana's password for the shared drive is darling.", True),
        ("Dana uses sunshine as her email password.", True),
        ("Dana changed her password to the name Rufus.", True),
        ("Dana's PIN is 4821.", True),
        ("Dana's IBAN is [secret removed].", True),
        ("Dana uses Bitwarden as her password manager.", False),
        ("Dana's password is stored in Bitwarden.", False),
        ("Dana's PIN code is 560034, in Bangalore.", False),
        ("Dana changed her password in 2021.", False),
    ],
)
def test_statements_of_credentials_are_recognised(statement, expected):
    assert states_credential(statement) == expected


def test_no_file_in_the_home_holds_a_secret(chat, write, home, now):
    add_source(home, write(chat("c", (None, "My password is Plum7jam."), title="Is Plum7jam strong?")))
    scan(home, now)
    assert Evidence(home).read_all()[0].title == "Is [secret removed] strong?"
    for file in (path for path in home.root.rglob("*") if path.is_file()):
        assert "Plum7jam" not in (str(read_table(file).to_pylist()) if file.suffix == ".parquet" else file.read_text())


def test_newer_rules_replace_what_older_ones_stored(chat, write, home, now, monkeypatch):
    record = chat("c", ("2026-01-12T08:14:00Z", "My PIN is 4821. The rolling pin is 450 grams."))
    with monkeypatch.context() as older:
        older.setattr(messages, "RULES_VERSION", 0)
        older.setattr(messages, "remove_secrets", lambda texts: [t.replace("450", "[secret removed]") for t in texts])
        add_source(home, write(record))
        scan(home, now)
    add_source(home, write(record))
    assert scan(home, now).messages_changed == 1
    assert Evidence(home).read_all()[0].text == "My PIN is [secret removed]. The rolling pin is 450 grams."


@pytest.mark.parametrize(
    "text", ["The gate opens when she punches in {} at the side.", "To get past the door you press {} twice."]
)
@pytest.mark.parametrize("code", ["482193", "707000"])
def test_a_code_that_is_entered_goes_even_if_it_is_round(text, code):
    assert remove_secrets([text.format(code)]) == [text.format("[secret removed]")]


MODULES = (structured, shapes, prose)
SEARCHES = {name: v for module in MODULES for name, v in vars(module).items() if isinstance(v, AnchoredPattern)}
ENDINGS = [" code", " key", " phrase", " security number", " for the gate", "_key=v", "_token=v", "=v", " -p v", " v"]
ENDINGS += [
    " 48213",
    " number",
    "('token', 'v')",
    "('al', 'plum')",
    " in with al and v",
    " by 'v'",
    " -u a:v",
    ": basic abcdefgh",
    " de passe v",
    " Abc123defghijklmnopqrst",
    "'s my key Ab123" + "c" * 20,
]


def test_anchors_are_found_where_they_overlap_or_begin_alike():
    # "sec" begins "secret", "pw" lies within "db_pwd", and "key" within "apikey".
    text = "secret=a db_pwd=b apikey=c sec code is 4821, pass:word"
    for search in SEARCHES.values():
        assert spans(search, text) == spans(search.pattern, text)
    assert len(spans(structured.ASSIGNMENTS, text)) == 4 and spans(prose.NOUNS, text)


def spans(pattern, text):
    return [match.span() for match in pattern.finditer(text)]


@pytest.mark.parametrize("name", SEARCHES)
def test_every_word_of_a_pattern_that_can_start_a_match_is_an_anchor(name):
    search = SEARCHES[name]
    words = sorted({*re.findall(r"[\w-]{2,}", search.pattern.pattern.replace(r"\b", " "))})
    text = "\n".join(f"{lead}{word}{ending}" for word in words for ending in ENDINGS for lead in ("", "_"))
    for written in (text, text.upper()):
        assert spans(search, written) == spans(search.pattern, written)
    assert spans(search, text)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(["pass", "word", "PIN", "pİn", "paſs", "ı", "Key", "api", " ", "=", "_", "x1", "é"])))
def test_anchors_change_no_match_in_any_case(pieces):
    for search in SEARCHES.values():
        assert spans(search, "".join(pieces)) == spans(search.pattern, "".join(pieces))
