BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0006');
CREATE TABLE benchmarks (
	team_id INTEGER NOT NULL, 
	name VARCHAR(64) NOT NULL, 
	kind VARCHAR(20) NOT NULL, 
	size INTEGER NOT NULL, 
	sha256 VARCHAR(64) NOT NULL, 
	content TEXT NOT NULL, 
	PRIMARY KEY (team_id, name)
);
INSERT INTO "benchmarks" VALUES(0,'own','code',1,'3a7185332fef57109c7d900e78e065c6552eb35e8e6611f5e91734d855ab9ac6','[{"task_id": "Own/0", "prompt": "def add(a, b):\n    \"\"\"The sum.\"\"\"\n", "entry_point": "add", "language": "python", "part": "", "solution": "", "test": "def check(candidate):\n    assert candidate(1, 2) == 3\n    assert candidate(0, 0) == 0\n", "cases": "", "own_tests": false}]');
CREATE TABLE cache (
	"key" BLOB NOT NULL, 
	status VARCHAR(20) NOT NULL, 
	detail BLOB NOT NULL, 
	seconds DOUBLE NOT NULL, 
	error BLOB NOT NULL, 
	message BLOB NOT NULL, 
	used_fallback BOOLEAN NOT NULL, 
	passed_base BOOLEAN NOT NULL, 
	created_at DOUBLE NOT NULL, tests_passed INTEGER, tests_total INTEGER, line INTEGER, cause BLOB, input BLOB, expected BLOB, got BLOB, extras BLOB, 
	PRIMARY KEY ("key")
);
INSERT INTO "cache" VALUES(X'A0FE865C6CE62644D34847D38A22F22EBDF45704','compile_error',X'556E69636F6465456E636F64654572726F723A20277574662D382720636F6465632063616E277420656E636F64652063686172616374657220275C75643833642720696E20706F736974696F6E2034363A20737572726F6761746573206E6F7420616C6C6F776564',0.0016,X'556E69636F6465456E636F64654572726F72',X'277574662D382720636F6465632063616E277420656E636F64652063686172616374657220275C75643833642720696E20706F736974696F6E2034363A20737572726F6761746573206E6F7420616C6C6F776564',0,0,1.7987599375299990177e+09,NULL,NULL,NULL,X'556E69636F6465456E636F64654572726F72',NULL,NULL,NULL,NULL);
INSERT INTO "cache" VALUES(X'AEE5E122D8EAEBF12A05B1C80CE647ED59C333D4','passed',X'',0.0021,X'',X'',1,0,1.7987599375299990177e+09,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "cache" VALUES(X'565CC490E1A3B8601380042FADF6A5354AC7C76C','passed',X'',0.0023,X'',X'',0,0,1.79875993802498722077e+09,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "cache" VALUES(X'E43E997796250982FE07E0DF69133572679B0D1D','no_code',X'5468652073616D706C6520686F6C6473206E6F20636F64652E',0.0,X'',X'',0,0,1.79875993802498722077e+09,NULL,NULL,NULL,X'6E6F20636F6465',NULL,NULL,NULL,NULL);
INSERT INTO "cache" VALUES(X'F87BC1594D8769D94CB3D9E721B8566FFB1C01DF','wrong_answer',X'6173736572742063616E64696461746528312C203229203D3D2033',0.0062,X'417373657274696F6E4572726F72',X'',0,0,1.79875993802498722077e+09,NULL,NULL,NULL,X'77726F6E6720616E73776572',X'312C2032',X'33',X'2D31',NULL);
INSERT INTO "cache" VALUES(X'73255E1A406C1BC17E8F47861E9AC5F3B368354B','wrong_answer',X'4361736520323A20457870656374656420273427206F6E206C696E6520312C20627574207468652070726F6772616D207072696E746564202730272E',0.011,X'',X'',0,0,1.79875994147799611088e+09,1,3,NULL,X'77726F6E6720616E73776572',X'320A',X'340A',X'300A',NULL);
CREATE TABLE "chunks" (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	run_id INTEGER NOT NULL, 
	language VARCHAR(64) NOT NULL, 
	state VARCHAR(20) NOT NULL, 
	epoch INTEGER NOT NULL, 
	due_at DOUBLE NOT NULL, 
	programs TEXT NOT NULL
);
INSERT INTO "chunks" VALUES(4,4,'python','parked',0,0.0,'[0]');
INSERT INTO "chunks" VALUES(5,4,'python','parked',0,0.0,'[1]');
CREATE TABLE deliveries (
	id VARCHAR(32) NOT NULL, 
	webhook_id VARCHAR(16) NOT NULL, 
	body TEXT NOT NULL, 
	attempts INTEGER NOT NULL, 
	due_at DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE details (
	run_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	content TEXT NOT NULL, 
	PRIMARY KEY (run_id, number)
);
INSERT INTO "details" VALUES(1,0,'[[0, "Own/0", 6, 3]]');
INSERT INTO "details" VALUES(1,1,'[[0, "compile_error", 0, false, false, false, "UnicodeEncodeError", 1], [0, "no_code", 0, false, false, false, "no code", 1], [0, "passed", 0, false, false, false, null, 2], [0, "wrong_answer", 0, false, false, false, "wrong answer", 1], [0, "passed", 1, true, false, false, null, 1]]');
INSERT INTO "details" VALUES(2,0,'{"row": [0, 1], "choice": [3, 1], "fields": [{"row": 0, "loglikelihoods": [-4, -3, -2, -1]}, {"row": 1, "choice": "B"}], "right": {"acc": [1, 0]}}');
INSERT INTO "details" VALUES(3,0,'[[0, "Own/double", 1, 0]]');
INSERT INTO "details" VALUES(3,1,'[[0, "wrong_answer", 0, false, false, false, "wrong answer", 1]]');
CREATE TABLE keys (
	id VARCHAR(16) NOT NULL, 
	team_id INTEGER NOT NULL, 
	digest VARCHAR(64) NOT NULL, 
	admin BOOLEAN NOT NULL, 
	created_at DOUBLE NOT NULL, 
	revoked_at DOUBLE, 
	PRIMARY KEY (id), 
	UNIQUE (digest)
);
INSERT INTO "keys" VALUES('5aaf6947',2,'7ece68175d3cf85e0b1ea2db7028b6de254b11bc385b5089a54a3ba8acab9e1a',0,1.79875993604000520707e+09,NULL);
CREATE TABLE pack_uses (
	digest VARCHAR(64) NOT NULL, 
	owner VARCHAR(64) NOT NULL, 
	used_at DOUBLE NOT NULL, 
	PRIMARY KEY (digest, owner)
);
CREATE TABLE packs (
	digest VARCHAR(64) NOT NULL, 
	content BLOB NOT NULL, 
	PRIMARY KEY (digest)
);
CREATE TABLE programs (
	run_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	task INTEGER NOT NULL, 
	copies INTEGER NOT NULL, 
	signs INTEGER NOT NULL, 
	follows_prompt BOOLEAN NOT NULL, 
	extracted BOOLEAN NOT NULL, 
	code BLOB NOT NULL, 
	fallback BLOB, 
	PRIMARY KEY (run_id, number)
);
INSERT INTO "programs" VALUES(1,0,0,2,0,1,0,X'2020202072657475726E2061202B20620A',NULL);
INSERT INTO "programs" VALUES(1,1,0,1,0,1,0,X'2020202072657475726E2061202D20620A',NULL);
INSERT INTO "programs" VALUES(1,2,0,1,0,1,0,X'',NULL);
INSERT INTO "programs" VALUES(1,3,0,1,1,1,0,X'606060707974686F6E0A2020202072657475726E2061202B20620A606060',X'6465662061646428612C2062293A0A202020202222225468652073756D2E2222220A2020202072657475726E2061202B20620A0A');
INSERT INTO "programs" VALUES(1,4,0,1,0,1,0,X'6E756C20002C206C6F6E6520EDA0BD',NULL);
INSERT INTO "programs" VALUES(3,0,0,1,0,0,0,X'7072696E74283029',NULL);
INSERT INTO "programs" VALUES(4,0,0,1,0,1,0,X'2020202072657475726E2061202B20620A2320300A',NULL);
INSERT INTO "programs" VALUES(4,1,0,1,0,1,0,X'2020202072657475726E2061202B20620A2320310A',NULL);
CREATE TABLE run_tasks (
	run_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	task_id BLOB NOT NULL, 
	part VARCHAR(64) NOT NULL, 
	digest VARCHAR(64) NOT NULL, 
	PRIMARY KEY (run_id, number)
);
INSERT INTO "run_tasks" VALUES(1,0,X'4F776E2F30','','0ec89ed9df9fc1a74d8d0f07a4ebc03db41f38194bbf7ce797c2b1d7f08ef3c7');
INSERT INTO "run_tasks" VALUES(3,0,X'4F776E2F646F75626C65','','b6d546a2c587f2aa85d129cf3024c6330a3f0749ceee2dede9ee983110866f2d');
INSERT INTO "run_tasks" VALUES(4,0,X'4F776E2F30','','0ec89ed9df9fc1a74d8d0f07a4ebc03db41f38194bbf7ce797c2b1d7f08ef3c7');
CREATE TABLE runs (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	public_id VARCHAR(32) NOT NULL, 
	team_id INTEGER NOT NULL, 
	state VARCHAR(20) NOT NULL, 
	embedded BOOLEAN NOT NULL, 
	expires_at DOUBLE NOT NULL, 
	request_key VARCHAR(64), 
	request_digest VARCHAR(64), 
	series BLOB, 
	pinned BOOLEAN NOT NULL, 
	to_announce BOOLEAN NOT NULL, 
	"plan" TEXT NOT NULL, 
	total INTEGER NOT NULL, 
	graded INTEGER NOT NULL, 
	progress TEXT NOT NULL, 
	served DOUBLE NOT NULL, 
	stuck_since DOUBLE, 
	fault BLOB, 
	summary TEXT, 
	created_at DOUBLE NOT NULL, 
	ended_at DOUBLE, 
	UNIQUE (public_id), 
	CONSTRAINT one_run_per_request UNIQUE (team_id, request_key)
);
INSERT INTO "runs" VALUES(1,'b485591de8ac',1,'completed',1,1.79876053731298160553e+09,NULL,NULL,X'6E696768746C79',0,0,'{"kind": "code", "benchmark": "custom", "benchmark_sha256": "3a7185332fef57109c7d900e78e065c6552eb35e8e6611f5e91734d855ab9ac6", "proctor_version": "0.3.0", "options": {"benchmark": null, "k": null, "timeout": null, "memory": null, "judge": "standard", "cache": true, "extract": "auto", "field": null, "expect_samples": null, "name": "graded", "series": "nightly", "labels": {"step": "1"}}, "tasks_attempted": 1, "tasks_total": 1, "warnings": ["The completion is null in 1 sample, counted as no_code. If generation failed there, generate them again."], "private": false, "limits": {"seconds": 3.0, "memory_mb": 1024, "scratch_mb": 64, "compile_seconds": 100.0}, "limits_are_shared": false, "judge": "", "seconds_per": {"sample": [3.0, 3.0]}, "seed": 0, "own_tasks": true, "languages": ["python"], "deduplicated": 1, "ks": [[1, null]], "slices": {}, "generation": null}',6,6,'{"statuses": {"no_code": 1, "passed": 3, "wrong_answer": 1, "compile_error": 1}, "runtimes": [{"language": "python", "sandbox": "native", "description": "Python 3.11.7, numpy 2.4.6, x86_64", "image": null, "fingerprint": "ba44b977ffcaf322", "packages": ""}]}',9.03429317000700393691e-01,NULL,NULL,'{"metrics": {"pass@1": {"value": 0.5, "ci95": [0.06569285164605781, 0.9343071483539422]}}, "slices": {}, "warnings": ["Code was extracted from 1 sample that did not compile as given; 1 of them passed. --extract none grades the text as it is."], "broken_tasks": null, "extracted": 1, "cut_off": 0, "cached": 0, "causes": [{"cause": "UnicodeEncodeError", "samples": 1, "examples": ["Own/0"]}, {"cause": "no code", "samples": 1, "examples": ["Own/0"]}, {"cause": "wrong answer", "samples": 1, "examples": ["Own/0"]}], "statuses": {"compile_error": 1, "no_code": 1, "passed": 3, "wrong_answer": 1}, "tasks_scored": 1}',1.79875993725399971009e+09,1.79875993808799242972e+09);
INSERT INTO "runs" VALUES(2,'210de7516b66',1,'completed',1,1.79876053921399712567e+09,NULL,NULL,NULL,0,0,'{"kind": "choice", "benchmark": "hellaswag", "benchmark_sha256": "a1cd915ac4fd94ac858d3a596627539905bf3038f0db0c7153c47c9046b99f79", "proctor_version": "0.3.0", "options": {"benchmark": null, "k": null, "timeout": null, "memory": null, "judge": "standard", "cache": true, "extract": "auto", "field": null, "expect_samples": null, "name": null, "series": null, "labels": {}}, "tasks_attempted": 2, "tasks_total": 10042, "warnings": ["These are 2 of the 10,042 rows, so the score is of a subset and is not comparable with published ones. With the missing rows as wrong, acc is 0.0001.", "Only 1 of 2 rows have log-likelihoods, so only acc is given."], "private": false, "limits": {"seconds": 3.0, "memory_mb": 1024, "scratch_mb": 64, "compile_seconds": 100.0}, "limits_are_shared": true, "judge": "", "seconds_per": null, "seed": 0, "own_tasks": false, "languages": [], "deduplicated": 0, "ks": [], "slices": {}, "generation": null}',2,2,'{"statuses": {"passed": 1, "wrong_answer": 1}, "runtimes": []}',0.0,NULL,NULL,'{"metrics": {"acc": {"value": 0.5, "stderr": 0.5, "ci95": [0.026677342008984695, 0.9733226579910152]}}, "slices": {"activitynet": {"samples": {"total": 2, "graded": 2, "passed": 1}, "tasks": {"attempted": 2, "total": 3243}, "metrics": {"acc": {"value": 0.5, "stderr": 0.5, "ci95": [0.026677342008984695, 0.9733226579910152]}}}, "indomain": {"samples": {"total": 1, "graded": 1, "passed": 1}, "tasks": {"attempted": 1, "total": 5001}, "metrics": {"acc": {"value": 1.0, "ci95": [0.05462075552885198, 1.0]}}}, "zeroshot": {"samples": {"total": 1, "graded": 1, "passed": 0}, "tasks": {"attempted": 1, "total": 5041}, "metrics": {"acc": {"value": 0.0, "ci95": [0.0, 0.945379244471148]}}}}, "baselines": {"chance": 0.25, "human": 0.956}, "unreadable": 0}',1.79875993921399712563e+09,1.79875993921399712563e+09);
INSERT INTO "runs" VALUES(3,'0838c0f4ec8f',1,'completed',1,1.79876054063398551933e+09,NULL,NULL,NULL,0,0,'{"kind": "code", "benchmark": "custom", "benchmark_sha256": "4d7927acccb0bcd3e0d4ab5584c74bc96399fb12e296434321a009ca48fa6026", "proctor_version": "0.3.0", "options": {"benchmark": null, "k": null, "timeout": null, "memory": null, "judge": "standard", "cache": true, "extract": "auto", "field": null, "expect_samples": null, "name": null, "series": null, "labels": {}}, "tasks_attempted": 1, "tasks_total": 1, "warnings": [], "private": false, "limits": {"seconds": 3.0, "memory_mb": 1024, "scratch_mb": 64, "compile_seconds": 100.0}, "limits_are_shared": false, "judge": "", "seconds_per": {"case": [3.0, 3.0]}, "seed": 0, "own_tasks": true, "languages": ["python"], "deduplicated": 0, "ks": [[1, null]], "slices": {}, "generation": null}',1,1,'{"statuses": {"wrong_answer": 1}, "runtimes": [{"language": "python", "sandbox": "native", "description": "Python 3.11.7, numpy 2.4.6, x86_64", "image": null, "fingerprint": "ba44b977ffcaf322", "packages": ""}]}',0.828461821000019,NULL,NULL,'{"metrics": {"pass@1": {"value": 0.0, "ci95": [0.0, 0.945379244471148]}}, "slices": {}, "warnings": [], "broken_tasks": null, "extracted": 0, "cut_off": 0, "cached": 0, "causes": [{"cause": "wrong answer", "samples": 1, "examples": ["Own/double"]}], "statuses": {"wrong_answer": 1}, "tasks_scored": 1}',1.79875994058799886701e+09,1.79875994157998704905e+09);
INSERT INTO "runs" VALUES(4,'396f9f8a32f0',1,'cancelled',0,1.79876054171199202535e+09,NULL,NULL,NULL,0,1,'{"kind": "code", "benchmark": "custom", "benchmark_sha256": "3a7185332fef57109c7d900e78e065c6552eb35e8e6611f5e91734d855ab9ac6", "proctor_version": "0.3.0", "options": {"benchmark": null, "k": null, "timeout": null, "memory": null, "judge": "standard", "cache": true, "extract": "auto", "field": null, "expect_samples": null, "name": null, "series": null, "labels": {}}, "tasks_attempted": 1, "tasks_total": 1, "warnings": [], "private": false, "limits": {"seconds": 3.0, "memory_mb": 1024, "scratch_mb": 64, "compile_seconds": 100.0}, "limits_are_shared": false, "judge": "", "seconds_per": {"sample": [3.0, 3.0]}, "seed": 0, "own_tasks": true, "languages": ["python"], "deduplicated": 0, "ks": [[1, null]], "slices": {}, "generation": null}',2,0,'{"statuses": {}, "runtimes": []}',0.0,NULL,NULL,NULL,1.79875994175898432734e+09,1.79875994177898025508e+09);
CREATE TABLE samples (
	run_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	task INTEGER NOT NULL, 
	program INTEGER NOT NULL, 
	fields TEXT NOT NULL, 
	PRIMARY KEY (run_id, number)
);
INSERT INTO "samples" VALUES(1,0,0,0,'{"task_id": "Own/0", "completion": "    return a + b\n"}');
INSERT INTO "samples" VALUES(1,1,0,0,'{"task_id": "Own/0", "completion": "    return a + b\n"}');
INSERT INTO "samples" VALUES(1,2,0,1,'{"task_id": "Own/0", "completion": "    return a - b\n"}');
INSERT INTO "samples" VALUES(1,3,0,2,'{"task_id": "Own/0", "completion": null}');
INSERT INTO "samples" VALUES(1,4,0,3,'{"task_id": "Own/0", "completion": "```python\n    return a + b\n```"}');
INSERT INTO "samples" VALUES(1,5,0,4,'{"task_id": "Own/0", "completion": "nul \u0000, lone \ud83d"}');
INSERT INTO "samples" VALUES(3,0,0,0,'{"task_id": "Own/double", "completion": "print(0)"}');
INSERT INTO "samples" VALUES(4,0,0,0,'{"task_id": "Own/0", "completion": "    return a + b\n# 0\n"}');
INSERT INTO "samples" VALUES(4,1,0,1,'{"task_id": "Own/0", "completion": "    return a + b\n# 1\n"}');
CREATE TABLE tasks (
	digest VARCHAR(64) NOT NULL, 
	content TEXT NOT NULL, 
	used_at DOUBLE NOT NULL, 
	PRIMARY KEY (digest)
);
INSERT INTO "tasks" VALUES('0ec89ed9df9fc1a74d8d0f07a4ebc03db41f38194bbf7ce797c2b1d7f08ef3c7','{"cases": "", "entry_point": "add", "language": "python", "own_tests": false, "part": "", "prompt": "def add(a, b):\n    \"\"\"The sum.\"\"\"\n", "solution": "", "task_id": "Own/0", "test": "def check(candidate):\n    assert candidate(1, 2) == 3\n    assert candidate(0, 0) == 0\n"}',1.79875993720600152016e+09);
INSERT INTO "tasks" VALUES('b6d546a2c587f2aa85d129cf3024c6330a3f0749ceee2dede9ee983110866f2d','{"cases": "", "entry_point": "", "form": "program", "language": "python", "own_tests": false, "part": "", "prompt": "", "solution": "", "task_id": "Own/double", "test": "", "tests": {"cases": [["0\n", "0\n"], ["2\n", "4\n"], ["3\n", "6\n"]], "first_number": 1, "kind": "cases", "packs": [], "rules": {}}}',1.79875994053501176836e+09);
CREATE TABLE teams (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name VARCHAR(64) NOT NULL, 
	weight DOUBLE NOT NULL, 
	quota BIGINT, 
	served DOUBLE NOT NULL, 
	graded BIGINT DEFAULT '0' NOT NULL, 
	faults BIGINT DEFAULT '0' NOT NULL, storage_bytes BIGINT, 
	UNIQUE (name)
);
INSERT INTO "teams" VALUES(1,'default',1.0,NULL,1.07318911380007193652e+01,7,0,NULL);
INSERT INTO "teams" VALUES(2,'vision',2.0,1000,0.0,0,0,NULL);
CREATE TABLE verdicts (
	run_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	status VARCHAR(20) NOT NULL, 
	detail BLOB NOT NULL, 
	seconds DOUBLE NOT NULL, 
	error BLOB NOT NULL, 
	message BLOB NOT NULL, 
	used_fallback BOOLEAN NOT NULL, 
	passed_base BOOLEAN NOT NULL, 
	cached BOOLEAN NOT NULL, 
	task INTEGER NOT NULL, 
	copies INTEGER NOT NULL, 
	signs INTEGER NOT NULL, 
	extracted BOOLEAN NOT NULL, tests_passed INTEGER, tests_total INTEGER, line INTEGER, cause BLOB, input BLOB, expected BLOB, got BLOB, extras BLOB, 
	PRIMARY KEY (run_id, number)
);
INSERT INTO "verdicts" VALUES(1,4,'compile_error',X'556E69636F6465456E636F64654572726F723A20277574662D382720636F6465632063616E277420656E636F64652063686172616374657220275C75643833642720696E20706F736974696F6E2034363A20737572726F6761746573206E6F7420616C6C6F776564',0.0016,X'556E69636F6465456E636F64654572726F72',X'277574662D382720636F6465632063616E277420656E636F64652063686172616374657220275C75643833642720696E20706F736974696F6E2034363A20737572726F6761746573206E6F7420616C6C6F776564',0,0,0,0,1,0,0,NULL,NULL,NULL,X'556E69636F6465456E636F64654572726F72',NULL,NULL,NULL,NULL);
INSERT INTO "verdicts" VALUES(1,3,'passed',X'',0.0021,X'',X'',1,0,0,0,1,1,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "verdicts" VALUES(1,2,'no_code',X'5468652073616D706C6520686F6C6473206E6F20636F64652E',0.0,X'',X'',0,0,0,0,1,0,0,NULL,NULL,NULL,X'6E6F20636F6465',NULL,NULL,NULL,NULL);
INSERT INTO "verdicts" VALUES(1,0,'passed',X'',0.0023,X'',X'',0,0,0,0,2,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "verdicts" VALUES(1,1,'wrong_answer',X'6173736572742063616E64696461746528312C203229203D3D2033',0.0062,X'417373657274696F6E4572726F72',X'',0,0,0,0,1,0,0,NULL,NULL,NULL,X'77726F6E6720616E73776572',X'312C2032',X'33',X'2D31',NULL);
INSERT INTO "verdicts" VALUES(3,0,'wrong_answer',X'4361736520323A20457870656374656420273427206F6E206C696E6520312C20627574207468652070726F6772616D207072696E746564202730272E',0.011,X'',X'',0,0,0,0,1,0,0,1,3,NULL,X'77726F6E6720616E73776572',X'320A',X'340A',X'300A',NULL);
CREATE TABLE webhooks (
	id VARCHAR(16) NOT NULL, 
	team_id INTEGER NOT NULL, 
	url TEXT NOT NULL, 
	secret VARCHAR(64) NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE workers (
	name VARCHAR(200) NOT NULL, 
	slots INTEGER NOT NULL, 
	languages TEXT NOT NULL, 
	sandbox VARCHAR(20) NOT NULL, 
	expires_at DOUBLE NOT NULL, memory_mb INTEGER, builds TEXT DEFAULT '{}' NOT NULL, 
	PRIMARY KEY (name)
);
CREATE INDEX cache_by_age ON cache (created_at);
CREATE INDEX run_tasks_by_digest ON run_tasks (digest);
CREATE INDEX runs_by_series ON runs (team_id, series);
CREATE INDEX runs_by_state ON runs (state);
CREATE INDEX runs_by_team ON runs (team_id, id);
CREATE INDEX runs_to_announce ON runs (to_announce);
CREATE INDEX chunks_by_state ON chunks (state, due_at);
CREATE INDEX chunks_by_run ON chunks (run_id, state, language, id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('teams',2);
INSERT INTO "sqlite_sequence" VALUES('chunks',5);
INSERT INTO "sqlite_sequence" VALUES('runs',4);
COMMIT;
