PRAGMA user_version = 1;
PRAGMA foreign_keys = OFF;
BEGIN TRANSACTION;
CREATE TABLE attachments (test TEXT NOT NULL REFERENCES tests, name TEXT NOT NULL, content BLOB NOT NULL);
CREATE TABLE events (test TEXT NOT NULL REFERENCES tests, at TEXT NOT NULL, kind TEXT NOT NULL, detail TEXT NOT NULL);
INSERT INTO "events" VALUES('22b40204af07','2027-01-02T11:12:53+00:00','started','');
INSERT INTO "events" VALUES('22b40204af07','2027-01-02T11:12:54+00:00','complete','');
INSERT INTO "events" VALUES('1baf3b0dc909','2027-01-02T11:12:54+00:00','started','');
INSERT INTO "events" VALUES('1baf3b0dc909','2027-01-02T11:12:54+00:00','stopped','');
CREATE TABLE notebook (topic TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (topic, key));
CREATE TABLE patients (
    id TEXT PRIMARY KEY,
    search TEXT NOT NULL,  -- ID and name without case or accents
    touched INTEGER NOT NULL,  -- a counter, so that "most recent" survives a change of the clock
    record TEXT NOT NULL
);
INSERT INTO "patients" VALUES('P1','p1 patient, virtual',3,'{"id":"P1","family_name":"Patient","given_name":"Virtual","birth_date":"1966-06-15","sex":"","prescription":{}}');
CREATE TABLE plans (test TEXT PRIMARY KEY REFERENCES tests, record TEXT NOT NULL);
INSERT INTO "plans" VALUES('22b40204af07','{"order":{"patient":"P1","eye":"OD","profile":{"name":"sim-henson","driver":"virtual","description":"A virtual patient whose answers vary more where the field is worse","address":null,"serial_baud":115200,"scale_asb":10000.0,"background_cd_m2":10.0,"takes_trial_lens":true,"stimulus":{"size_deg":0.43333333333333335,"duration_ms":200,"colour":"white"},"limits":{"level_db":[0.0,50.0],"step_db":0.1,"blank_db":60.0,"x_deg":[-90.0,90.0],"y_deg":[-90.0,90.0],"kinetic_deg":[-90.0,90.0],"duration_ms":[1.0,10000.0],"window_ms":[0.0,10000.0]},"timing":{"gap_min_ms":300,"gap_max_ms":600,"marker_change_ms":700,"connect_s":5.0,"start_s":60.0,"command_s":10.0,"margin_s":5.0,"presentation_s":null},"scene":{},"centre_scene":{},"options":{"field":"arcuate","observer":"henson","speed":1}},"age_years":60.0,"strategy":"zest","settings":{},"pattern":{"name":"custom four","points":[[-9.0,9.0],[9.0,9.0],[-9.0,-9.0],[9.0,-9.0]]},"seed":1,"practice":false,"fovea":false,"catch_trials":{"false_positive":0.04,"false_negative":0.03,"blind_spot":0.05,"blind_spot_at":[15.0,-1.5]},"use_previous":false,"predicted":null,"rnfl":null,"lens":null,"acuity":""},"age_years":60.550308008213555,"settings":{"min_stimulus_db":0.0,"max_stimulus_db":40.0,"domain_min_db":-5.0,"domain_max_db":40.0,"domain_step_db":1.0,"priors":null,"prior":"bimodal","damaged_share":0.2,"fp_rate":0.03,"fn_rate":0.03,"spread_db":1.0,"likelihood":null,"choice":"mean","min_presentations":0,"max_presentations":10,"max_seen_limit":2,"min_not_seen_limit":2,"stop_type":"S","stop_value":1.5},"kept_files":{},"levels":{"brightest_db":0,"dimmest_db":50,"step_db":1.0},"blank_db":60.0,"checks_blind_spot":true,"previous_test":null,"previous":null,"previous_answers":[]}');
INSERT INTO "plans" VALUES('1baf3b0dc909','{"order":{"patient":"P1","eye":"OS","profile":{"name":"sim-henson","driver":"virtual","description":"A virtual patient whose answers vary more where the field is worse","address":null,"serial_baud":115200,"scale_asb":10000.0,"background_cd_m2":10.0,"takes_trial_lens":true,"stimulus":{"size_deg":0.43333333333333335,"duration_ms":200,"colour":"white"},"limits":{"level_db":[0.0,50.0],"step_db":0.1,"blank_db":60.0,"x_deg":[-90.0,90.0],"y_deg":[-90.0,90.0],"kinetic_deg":[-90.0,90.0],"duration_ms":[1.0,10000.0],"window_ms":[0.0,10000.0]},"timing":{"gap_min_ms":300,"gap_max_ms":600,"marker_change_ms":700,"connect_s":5.0,"start_s":60.0,"command_s":10.0,"margin_s":5.0,"presentation_s":null},"scene":{},"centre_scene":{},"options":{"field":"arcuate","observer":"henson","speed":1}},"age_years":60.0,"strategy":"zest","settings":{},"pattern":{"name":"custom four","points":[[-9.0,9.0],[9.0,9.0],[-9.0,-9.0],[9.0,-9.0]]},"seed":1,"practice":false,"fovea":false,"catch_trials":{"false_positive":0.04,"false_negative":0.03,"blind_spot":0.05,"blind_spot_at":[15.0,-1.5]},"use_previous":false,"predicted":null,"rnfl":null,"lens":null,"acuity":""},"age_years":60.550308008213555,"settings":{"min_stimulus_db":0.0,"max_stimulus_db":40.0,"domain_min_db":-5.0,"domain_max_db":40.0,"domain_step_db":1.0,"priors":null,"prior":"bimodal","damaged_share":0.2,"fp_rate":0.03,"fn_rate":0.03,"spread_db":1.0,"likelihood":null,"choice":"mean","min_presentations":0,"max_presentations":10,"max_seen_limit":2,"min_not_seen_limit":2,"stop_type":"S","stop_value":1.5},"kept_files":{},"levels":{"brightest_db":0,"dimmest_db":50,"step_db":1.0},"blank_db":60.0,"checks_blind_spot":true,"previous_test":null,"previous":null,"previous_answers":[]}');
CREATE TABLE tests (
    id TEXT PRIMARY KEY,
    patient TEXT NOT NULL REFERENCES patients,
    eye TEXT NOT NULL,
    status TEXT NOT NULL,
    simulated INTEGER NOT NULL,
    withdrawn INTEGER NOT NULL,
    day TEXT,
    age_years REAL,
    pattern TEXT NOT NULL,
    strategy TEXT NOT NULL,
    started_at TEXT,
    note TEXT NOT NULL,
    fingerprint TEXT UNIQUE,  -- of an imported test, so that importing twice adds nothing
    record TEXT NOT NULL
);
INSERT INTO "tests" VALUES('22b40204af07','P1','OD','complete',1,0,'2027-01-02',6.05503080082135554124e+01,'custom four','zest','2027-01-02T11:12:53','',NULL,'{"source":"perimeter","conditions":{"device":"sim-henson","scale_asb":10000.0,"background_cd_m2":10.0,"size_deg":0.43333333333333335,"duration_ms":200,"colour":"white"},"locations":[{"x":-9.0,"y":9.0,"db":29.389787918445823,"state":"measured","low_db":27.0,"high_db":32.0},{"x":9.0,"y":9.0,"db":29.389787918445823,"state":"measured","low_db":27.0,"high_db":32.0},{"x":-9.0,"y":-9.0,"db":29.004977971331602,"state":"measured","low_db":27.0,"high_db":31.0},{"x":9.0,"y":-9.0,"db":28.57244102069876,"state":"measured","low_db":27.0,"high_db":30.0}],"fovea":null,"reliability":{"false_positives":{"share":0.0,"errors":0,"trials":1},"false_negatives":{"share":0.0,"errors":0,"trials":1},"fixation_losses":{"share":0.0,"errors":0,"trials":1},"early_presses":{"share":0.0,"errors":0,"trials":9}},"presentations":18,"duration_s":0.093,"lens":null,"pupil_mm":null,"acuity":"","reported":{},"details":{}}');
INSERT INTO "tests" VALUES('1baf3b0dc909','P1','OS','stopped',1,0,'2027-01-02',6.05503080082135554124e+01,'custom four','zest','2027-01-02T11:12:54','',NULL,'{"source":"perimeter","conditions":{"device":"sim-henson","scale_asb":10000.0,"background_cd_m2":10.0,"size_deg":0.43333333333333335,"duration_ms":200,"colour":"white"},"locations":[{"x":-9.0,"y":9.0,"db":30.35205958111642,"state":"measured","low_db":26.0,"high_db":35.0},{"x":9.0,"y":9.0,"db":28.461823392618307,"state":"measured","low_db":25.0,"high_db":32.0},{"x":-9.0,"y":-9.0,"db":29.456857183545964,"state":"measured","low_db":26.0,"high_db":33.0},{"x":9.0,"y":-9.0,"db":31.572632250236477,"state":"measured","low_db":27.0,"high_db":36.0}],"fovea":null,"reliability":{"false_positives":null,"false_negatives":null,"fixation_losses":null,"early_presses":{"share":0.0,"errors":0,"trials":4}},"presentations":6,"duration_s":0.027,"lens":null,"pupil_mm":null,"acuity":"","reported":{},"details":{}}');
CREATE TABLE trials (
    test TEXT NOT NULL REFERENCES tests,
    number INTEGER NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (test, number)
) WITHOUT ROWID;
INSERT INTO "trials" VALUES('1baf3b0dc909',0,'{"x":-9.0,"y":-9.0,"db":27.0,"seen":true,"kind":"threshold","response_ms":400.0,"window_ms":1500,"elapsed_s":0.0}');
INSERT INTO "trials" VALUES('1baf3b0dc909',1,'{"x":9.0,"y":9.0,"db":26.0,"seen":true,"kind":"threshold","response_ms":400.0,"window_ms":1500,"elapsed_s":0.007}');
INSERT INTO "trials" VALUES('1baf3b0dc909',2,'{"x":-9.0,"y":-9.0,"db":31.0,"seen":false,"kind":"threshold","window_ms":1500,"elapsed_s":0.012}');
INSERT INTO "trials" VALUES('1baf3b0dc909',3,'{"x":9.0,"y":-9.0,"db":27.0,"seen":true,"kind":"threshold","response_ms":400.0,"window_ms":1500,"elapsed_s":0.013}');
INSERT INTO "trials" VALUES('1baf3b0dc909',4,'{"x":-9.0,"y":9.0,"db":26.0,"seen":true,"kind":"threshold","response_ms":400.0,"window_ms":1500,"elapsed_s":0.016}');
INSERT INTO "trials" VALUES('1baf3b0dc909',5,'{"x":9.0,"y":9.0,"db":30.0,"seen":false,"kind":"threshold","window_ms":1500,"elapsed_s":0.027}');
INSERT INTO "trials" VALUES('22b40204af07',0,'{"x":-9.0,"y":-9.0,"db":27.0,"seen":true,"kind":"threshold","response_ms":400.0,"window_ms":1500,"elapsed_s":0.0}');
INSERT INTO "trials" VALUES('22b40204af07',1,'{"x":9.0,"y":9.0,"db":26.0,"seen":true,"kind":"threshold","response_ms":400.0,"window_ms":1500,"elapsed_s":0.008}');
INSERT INTO "trials" VALUES('22b40204af07',2,'{"x":-9.0,"y":-9.0,"db":31.0,"seen":false,"kind":"threshold","window_ms":1500,"elapsed_s":0.021}');
INSERT INTO "trials" VALUES('22b40204af07',3,'{"x":9.0,"y":-9.0,"db":27.0,"seen":true,"kind":"threshold","response_ms":400.0,"window_ms":1500,"elapsed_s":0.022}');
INSERT INTO "trials" VALUES('22b40204af07',4,'{"x":-9.0,"y":9.0,"db":26.0,"seen":true,"kind":"threshold","response_ms":400.0,"window_ms":1500,"elapsed_s":0.029}');
INSERT INTO "trials" VALUES('22b40204af07',5,'{"x":9.0,"y":9.0,"db":30.0,"seen":false,"kind":"threshold","window_ms":1500,"elapsed_s":0.044}');
INSERT INTO "trials" VALUES('22b40204af07',6,'{"x":-9.0,"y":9.0,"db":30.0,"seen":false,"kind":"threshold","window_ms":1500,"elapsed_s":0.048}');
INSERT INTO "trials" VALUES('22b40204af07',7,'{"x":9.0,"y":-9.0,"db":32.0,"seen":false,"kind":"threshold","window_ms":1500,"elapsed_s":0.049}');
INSERT INTO "trials" VALUES('22b40204af07',8,'{"x":15.0,"y":-1.5,"db":10.0,"seen":false,"kind":"blind-spot","window_ms":1500,"elapsed_s":0.05}');
INSERT INTO "trials" VALUES('22b40204af07',9,'{"x":-9.0,"y":9.0,"db":28.0,"seen":true,"kind":"threshold","response_ms":400.0,"window_ms":1500,"elapsed_s":0.051}');
INSERT INTO "trials" VALUES('22b40204af07',10,'{"x":-9.0,"y":-9.0,"db":29.0,"seen":false,"kind":"threshold","window_ms":800,"elapsed_s":0.06}');
INSERT INTO "trials" VALUES('22b40204af07',11,'{"x":9.0,"y":-9.0,"db":18.0,"seen":true,"kind":"false-negative","response_ms":400.0,"window_ms":800,"elapsed_s":0.072}');
INSERT INTO "trials" VALUES('22b40204af07',12,'{"x":9.0,"y":9.0,"db":28.0,"seen":true,"kind":"threshold","response_ms":400.0,"window_ms":800,"elapsed_s":0.084}');
INSERT INTO "trials" VALUES('22b40204af07',13,'{"x":9.0,"y":-9.0,"db":60.0,"seen":false,"kind":"false-positive","window_ms":800,"elapsed_s":0.085}');
INSERT INTO "trials" VALUES('22b40204af07',14,'{"x":-9.0,"y":-9.0,"db":28.0,"seen":true,"kind":"threshold","response_ms":400.0,"window_ms":800,"elapsed_s":0.086}');
INSERT INTO "trials" VALUES('22b40204af07',15,'{"x":9.0,"y":-9.0,"db":30.0,"seen":false,"kind":"threshold","window_ms":800,"elapsed_s":0.088}');
INSERT INTO "trials" VALUES('22b40204af07',16,'{"x":9.0,"y":-9.0,"db":29.0,"seen":false,"kind":"threshold","window_ms":800,"elapsed_s":0.092}');
INSERT INTO "trials" VALUES('22b40204af07',17,'{"x":9.0,"y":-9.0,"db":27.0,"seen":true,"kind":"threshold","response_ms":400.0,"window_ms":800,"elapsed_s":0.093}');
CREATE INDEX patients_by_touched ON patients (touched);
CREATE INDEX tests_by_patient ON tests (patient, eye);
CREATE INDEX tests_by_status ON tests (status);
CREATE INDEX events_by_test ON events (test);
CREATE INDEX attachments_by_test ON attachments (test);
COMMIT;
