BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE cache (
	"key" BLOB NOT NULL, 
	status VARCHAR(20) NOT NULL, 
	detail BLOB NOT NULL, 
	seconds DOUBLE NOT NULL, 
	error BLOB NOT NULL, 
	message BLOB NOT NULL, 
	used_fallback BOOLEAN NOT NULL, 
	created_at DOUBLE NOT NULL, 
	PRIMARY KEY ("key")
);
INSERT INTO "cache" VALUES(X'8F57AD1EAECD3126E4390594A23F7EAECB242876','passed',X'',0.0014,X'',X'',0,1.79818557204800248141e+09);
INSERT INTO "cache" VALUES(X'E844B1FF03C41565606F51168971489C19AE848F','no_code',X'5468652073616D706C6520686F6C6473206E6F20636F64652E',0.0,X'',X'',0,1.79818557205399727821e+09);
INSERT INTO "cache" VALUES(X'C9422A9CBB905881A7FFD54A81415CA7CC601501','passed',X'',0.0009,X'',X'',1,1.79818557206300950047e+09);
INSERT INTO "cache" VALUES(X'2210A8ECC085A12A37C56B3DD6DA62F91B1FF065','compile_error',X'556E69636F6465456E636F64654572726F723A20277574662D382720636F6465632063616E277420656E636F64652063686172616374657220275C75643833642720696E20706F736974696F6E2034363A20737572726F6761746573206E6F7420616C6C6F776564',0.001,X'556E69636F6465456E636F64654572726F72',X'277574662D382720636F6465632063616E277420656E636F64652063686172616374657220275C75643833642720696E20706F736974696F6E2034363A20737572726F6761746573206E6F7420616C6C6F776564',0,1798185572.07001);
INSERT INTO "cache" VALUES(X'32E995411568B66CBB4F63A0FF987390D15DD750','wrong_answer',X'6173736572742063616E64696461746528312C203229203D3D2033',0.0012,X'417373657274696F6E4572726F72',X'',0,1798185572.12698);
CREATE TABLE chunks (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	run_id INTEGER NOT NULL, 
	language VARCHAR(20) NOT NULL, 
	state VARCHAR(20) NOT NULL, 
	epoch INTEGER NOT NULL, 
	due_at DOUBLE NOT NULL, 
	programs TEXT NOT NULL
);
INSERT INTO "chunks" VALUES(6,2,'python','parked',0,0.0,'[0]');
INSERT INTO "chunks" VALUES(7,2,'python','parked',0,0.0,'[1]');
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
INSERT INTO "keys" VALUES('fae210f4',2,'5279340e193521a26ce96d5989ba09ee2b6413730e2f0babe39e2819558f6b07',0,1.79818557195301198959e+09,NULL);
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
INSERT INTO "programs" VALUES(2,0,0,1,0,1,0,X'2020202072657475726E2061202B20620A2320300A',NULL);
INSERT INTO "programs" VALUES(2,1,0,1,0,1,0,X'2020202072657475726E2061202B20620A2320310A',NULL);
CREATE TABLE run_tasks (
	run_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	task_id BLOB NOT NULL, 
	part VARCHAR(64) NOT NULL, 
	digest VARCHAR(64) NOT NULL, 
	PRIMARY KEY (run_id, number)
);
INSERT INTO "run_tasks" VALUES(1,0,X'4F776E2F30','','a69d83f9c304eec672e956851f1e7a569d7cbb9cbb4989740d0d8b3e742dc1af');
INSERT INTO "run_tasks" VALUES(2,0,X'4F776E2F30','','a69d83f9c304eec672e956851f1e7a569d7cbb9cbb4989740d0d8b3e742dc1af');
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
INSERT INTO "runs" VALUES(1,'8723815d874d',1,'completed',1,1.79818617203999614713e+09,NULL,NULL,X'6E696768746C79','{"benchmark": "custom", "benchmark_sha256": "f66d5603650c5f2ed381856f94adf676ea16dfc1257a7d53def4c604d30bc6ef", "proctor_version": "0.1.0", "options": {"benchmark": null, "k": null, "timeout": null, "memory": null, "judge": "standard", "cache": true, "extract": "auto", "field": null, "expect_samples": null, "name": "graded", "series": "nightly", "labels": {"step": "1"}}, "limits": {"seconds": 3.0, "memory_mb": 1024, "scratch_mb": 64}, "seed": 0, "languages": ["python"], "tasks_attempted": 1, "tasks_total": 1, "deduplicated": 1, "warnings": ["The completion is null in 1 sample, which count as no_code. If generation failed there, generate them again."], "ks": [[1, null]]}',6,6,'{"statuses": {"wrong_answer": 1, "compile_error": 1, "passed": 3, "no_code": 1}, "runtimes": [{"language": "python", "sandbox": "native", "description": "Python 3.11.7, numpy 2.4.6, x86_64", "image": null, "fingerprint": "f45087be808e6aff"}]}',9.8526233000484353397e-02,NULL,NULL,'{"metrics": {"pass@1": {"value": 0.5, "ci95": [0.05462075552885198, 0.945379244471148]}}, "warnings": ["Code was extracted from 1 sample that did not compile as given; 1 of them passed. --extract none grades the text as it is."], "extracted": 1, "cached": 0}',1.79818557203299546247e+09,1.79818557213301515582e+09);
INSERT INTO "runs" VALUES(2,'6259f4360b8b',1,'cancelled',0,1.7981861721409811974e+09,NULL,NULL,NULL,'{"benchmark": "custom", "benchmark_sha256": "f66d5603650c5f2ed381856f94adf676ea16dfc1257a7d53def4c604d30bc6ef", "proctor_version": "0.1.0", "options": {"benchmark": null, "k": null, "timeout": null, "memory": null, "judge": "standard", "cache": true, "extract": "auto", "field": null, "expect_samples": null, "name": null, "series": null, "labels": {}}, "limits": {"seconds": 3.0, "memory_mb": 1024, "scratch_mb": 64}, "seed": 0, "languages": ["python"], "tasks_attempted": 1, "tasks_total": 1, "deduplicated": 0, "warnings": [], "ks": [[1, null]]}',2,0,'{"statuses": {}, "runtimes": []}',0.0,NULL,NULL,NULL,1.79818557214198708536e+09,1.79818557214299297331e+09);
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
INSERT INTO "samples" VALUES(2,0,0,0,'{"task_id": "Own/0", "completion": "    return a + b\n# 0\n"}');
INSERT INTO "samples" VALUES(2,1,0,1,'{"task_id": "Own/0", "completion": "    return a + b\n# 1\n"}');
CREATE TABLE tasks (
	digest VARCHAR(64) NOT NULL, 
	content TEXT NOT NULL, 
	used_at DOUBLE NOT NULL, 
	PRIMARY KEY (digest)
);
INSERT INTO "tasks" VALUES('a69d83f9c304eec672e956851f1e7a569d7cbb9cbb4989740d0d8b3e742dc1af','{"entry_point": "add", "language": "python", "part": "", "prompt": "def add(a, b):\n    \"\"\"The sum.\"\"\"\n", "task_id": "Own/0", "test": "def check(candidate):\n    assert candidate(1, 2) == 3\n    assert candidate(0, 0) == 0\n"}',1.79818557214001560205e+09);
CREATE TABLE teams (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name VARCHAR(64) NOT NULL, 
	weight DOUBLE NOT NULL, 
	quota BIGINT, 
	served DOUBLE NOT NULL, 
	graded BIGINT DEFAULT '0' NOT NULL, 
	faults BIGINT DEFAULT '0' NOT NULL, 
	UNIQUE (name)
);
INSERT INTO "teams" VALUES(1,'default',1.0,NULL,0.0,6,0);
INSERT INTO "teams" VALUES(2,'vision',2.0,1000,0.0,0,0);
CREATE TABLE verdicts (
	run_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	status VARCHAR(20) NOT NULL, 
	detail BLOB NOT NULL, 
	seconds DOUBLE NOT NULL, 
	error BLOB NOT NULL, 
	message BLOB NOT NULL, 
	used_fallback BOOLEAN NOT NULL, 
	cached BOOLEAN NOT NULL, 
	PRIMARY KEY (run_id, number)
);
INSERT INTO "verdicts" VALUES(1,0,'passed',X'',0.0014,X'',X'',0,0);
INSERT INTO "verdicts" VALUES(1,2,'no_code',X'5468652073616D706C6520686F6C6473206E6F20636F64652E',0.0,X'',X'',0,0);
INSERT INTO "verdicts" VALUES(1,3,'passed',X'',0.0009,X'',X'',1,0);
INSERT INTO "verdicts" VALUES(1,4,'compile_error',X'556E69636F6465456E636F64654572726F723A20277574662D382720636F6465632063616E277420656E636F64652063686172616374657220275C75643833642720696E20706F736974696F6E2034363A20737572726F6761746573206E6F7420616C6C6F776564',0.001,X'556E69636F6465456E636F64654572726F72',X'277574662D382720636F6465632063616E277420656E636F64652063686172616374657220275C75643833642720696E20706F736974696F6E2034363A20737572726F6761746573206E6F7420616C6C6F776564',0,0);
INSERT INTO "verdicts" VALUES(1,1,'wrong_answer',X'6173736572742063616E64696461746528312C203229203D3D2033',0.0012,X'417373657274696F6E4572726F72',X'',0,0);
CREATE TABLE workers (
	name VARCHAR(200) NOT NULL, 
	slots INTEGER NOT NULL, 
	languages TEXT NOT NULL, 
	sandbox VARCHAR(20) NOT NULL, 
	expires_at DOUBLE NOT NULL, 
	PRIMARY KEY (name)
);
CREATE INDEX cache_by_age ON cache (created_at);
CREATE INDEX chunks_by_run ON chunks (run_id, state, language, id);
CREATE INDEX chunks_by_state ON chunks (state, due_at);
CREATE INDEX run_tasks_by_digest ON run_tasks (digest);
CREATE INDEX runs_by_series ON runs (team_id, series);
CREATE INDEX runs_by_state ON runs (state);
CREATE INDEX runs_by_team ON runs (team_id, id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('teams',2);
INSERT INTO "sqlite_sequence" VALUES('runs',2);
INSERT INTO "sqlite_sequence" VALUES('chunks',7);
COMMIT;
