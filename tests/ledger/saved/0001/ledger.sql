BEGIN TRANSACTION;
CREATE TABLE sweepkit_cursors (
	sweep_id INTEGER NOT NULL, 
	mirror TEXT NOT NULL, 
	item TEXT NOT NULL, 
	place TEXT NOT NULL, 
	PRIMARY KEY (sweep_id, mirror, item), 
	FOREIGN KEY(sweep_id) REFERENCES sweepkit_sweeps (id) ON DELETE CASCADE
);
INSERT INTO "sweepkit_cursors" VALUES(1,'mlflow','experiment','"1"');
INSERT INTO "sweepkit_cursors" VALUES(2,'mlflow','experiment','"2"');
CREATE TABLE sweepkit_epochs (
	trial_id INTEGER NOT NULL, 
	epoch INTEGER NOT NULL, 
	time DOUBLE NOT NULL, 
	scores TEXT NOT NULL, 
	steps TEXT NOT NULL, 
	PRIMARY KEY (trial_id, epoch), 
	FOREIGN KEY(trial_id) REFERENCES sweepkit_trials (id) ON DELETE CASCADE
);
INSERT INTO "sweepkit_epochs" VALUES(2,1,1.79890950209811711314e+09,'{"loss":0.7935378961265087,"accuracy":0.5416666666666666,"val_loss":0.5792641195779046,"val_accuracy":0.625,"train_loss":0.6184504016612967,"train_accuracy":0.6388888888888888,"val_loss_sem":0.079825058099302,"seconds":0.37426599400077976,"examples_per_second":196.31454237985224}','[]');
INSERT INTO "sweepkit_epochs" VALUES(2,2,1.79890950211278581615e+09,'{"loss":0.5934454926496578,"accuracy":0.6527777777777778,"val_loss":0.4542269711382687,"val_accuracy":0.75,"train_loss":0.47040996400432455,"train_accuracy":0.8055555555555556,"val_loss_sem":0.07973266414232769,"seconds":0.012838858999202785,"examples_per_second":7623.970525385236}','[]');
INSERT INTO "sweepkit_epochs" VALUES(2,3,1.79890950212252569194e+09,'{"loss":0.451233845592166,"accuracy":0.8194444444444444,"val_loss":0.43103458002830547,"val_accuracy":0.8333333333333334,"train_loss":0.37548423727275804,"train_accuracy":0.875,"val_loss_sem":0.10585449552199211,"seconds":0.004748829000163823,"examples_per_second":30703.546176730564}','[]');
INSERT INTO "sweepkit_epochs" VALUES(1,1,1.79890950218257355684e+09,'{"loss":0.7022781980534395,"accuracy":0.4722222222222222,"val_loss":0.6511250386635462,"val_accuracy":0.625,"train_loss":0.6644606503347555,"train_accuracy":0.6111111111111112,"val_loss_sem":0.02212245386196453,"seconds":0.4844725709999693,"examples_per_second":155.3251807948398}','[]');
INSERT INTO "sweepkit_epochs" VALUES(1,2,1.79890950219303512574e+09,'{"loss":0.6608142676866717,"accuracy":0.625,"val_loss":0.6177729852497578,"val_accuracy":0.7083333333333334,"train_loss":0.6308438877264658,"train_accuracy":0.6805555555555556,"val_loss_sem":0.03224486202404635,"seconds":0.012300076000428817,"examples_per_second":34488.01110662184}','[]');
INSERT INTO "sweepkit_epochs" VALUES(1,3,1.79890950220700478559e+09,'{"loss":0.6307349922135472,"accuracy":0.6666666666666666,"val_loss":0.5901556788012385,"val_accuracy":0.7916666666666666,"train_loss":0.609809740860429,"train_accuracy":0.6805555555555556,"val_loss_sem":0.04180181618223631,"seconds":0.01417870600016613,"examples_per_second":34881.40565577708}','[]');
INSERT INTO "sweepkit_epochs" VALUES(3,1,1.79890951464509463303e+09,'{"loss":0.8779405631745855,"accuracy":0.5416666666666666,"val_loss":0.7406929259498914,"val_accuracy":0.5416666666666666,"train_loss":0.7964570880867541,"train_accuracy":0.5416666666666666,"val_loss_sem":0.09903221592332162,"seconds":0.39183066799978405,"examples_per_second":260.4124027523482}','[]');
INSERT INTO "sweepkit_epochs" VALUES(3,2,1.79890951468109869951e+09,'{"loss":0.7899839764771363,"accuracy":0.5729166666666666,"val_loss":0.7107493858784437,"val_accuracy":0.5416666666666666,"train_loss":0.7399373184889555,"train_accuracy":0.5416666666666666,"val_loss_sem":0.090774525114496,"seconds":0.03460405500027264,"examples_per_second":5940.211400806907}','[]');
CREATE TABLE sweepkit_schedules (
	owner TEXT NOT NULL, 
	name TEXT NOT NULL, 
	bundle TEXT NOT NULL, 
	cron TEXT NOT NULL, 
	zone TEXT NOT NULL, 
	priority INTEGER NOT NULL, 
	due DOUBLE NOT NULL, 
	paused BOOLEAN NOT NULL, 
	cap INTEGER, 
	fired DOUBLE, 
	PRIMARY KEY (owner, name)
);
CREATE TABLE sweepkit_submissions (
	owner TEXT NOT NULL, 
	name TEXT NOT NULL, 
	bundle TEXT NOT NULL, 
	ticket TEXT NOT NULL, 
	state TEXT NOT NULL, 
	priority INTEGER NOT NULL, 
	done INTEGER NOT NULL, 
	cap INTEGER, 
	sweep_id INTEGER, 
	planned INTEGER, 
	gpus DOUBLE, 
	finished DOUBLE, 
	fresh BOOLEAN NOT NULL, 
	since DOUBLE NOT NULL, 
	error TEXT, 
	PRIMARY KEY (owner, name)
);
CREATE TABLE sweepkit_sweeps (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	uid TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	name TEXT NOT NULL, 
	fingerprint TEXT NOT NULL, 
	spec TEXT NOT NULL, 
	folder TEXT NOT NULL, 
	objectives TEXT NOT NULL, 
	space TEXT NOT NULL, 
	state TEXT NOT NULL, 
	facts TEXT NOT NULL, 
	test TEXT NOT NULL, 
	details TEXT NOT NULL, 
	revision INTEGER NOT NULL, 
	version INTEGER NOT NULL, 
	created DOUBLE NOT NULL, 
	seconds DOUBLE NOT NULL, 
	planned INTEGER, 
	best INTEGER, 
	error TEXT, 
	finished DOUBLE, 
	UNIQUE (owner, name, revision)
);
INSERT INTO "sweepkit_sweeps" VALUES(1,'59442ae9c150402693543f44c868fb16','','done','3ba8b16e37ff65b9ed536612974d3f32','{"data":{"source":"rows.csv","test":0.2},"model":{"dense_units":[2,4]},"train":{"epochs":3,"learning_rate":0.05},"resources":{"cpus":1}}','/project','[["val_loss","minimize"]]','{"model.dense_units":{"values":[2,4]}}','complete','{"sampler":"grid","pruner":"none","versions":{"python":"3.11.7","sweepkit":"0.1.0","keras":"3.16.0","tensorflow":"2.22.1","jax":"0.10.2","optuna":"5.1.0","numpy":"2.4.6"},"sources":"068e869f391a500fe468659eea0702a2","searched":"c3f50e045d0f84f9fe28c6e147f041a6","data":{"kind":"features","task":"classification","input_shape":[3],"rows":{"train":72,"validation":24,"test":24},"classes":["no","yes"],"vocab_size":0,"target_mean":0,"target_scale":1,"notes":[]},"cpus":1,"fresh":false,"start_with":null,"changes":[],"device":"the CPU (no GPU was found)","tracking":{"mlflow":null,"experiment":null,"tags":{},"keep":3}}','{"loss":0.6017028487209851,"accuracy":0.6666666666666666}','{"rows":"test","confusion":{"labels":["no","yes"],"counts":[[4,7],[1,12]]}}',1,8,1.79890949827867889401e+09,3.9696445519994085771e+00,2,1,NULL,1.79890950227116632464e+09);
INSERT INTO "sweepkit_sweeps" VALUES(2,'a43eeb6427354afe84a3d5cbf20eb736','','stopped','be05c3ccaf6d2875f8a6052033303372','{"data":{"source":"rows.csv"},"model":{"dense_units":4,"dropout":0.1},"train":{"epochs":40,"batch_size":1},"resources":{"cpus":1}}','/project','[["val_loss","minimize"]]','{}','interrupted','{"sampler":"grid","pruner":"none","versions":{"python":"3.11.7","sweepkit":"0.1.0","keras":"3.16.0","tensorflow":"2.22.1","jax":"0.10.2","optuna":"5.1.0","numpy":"2.4.6"},"sources":"068e869f391a500fe468659eea0702a2","searched":"44136fa355b3678a1146ad16f7e8649e","data":{"kind":"features","task":"classification","input_shape":[3],"rows":{"train":96,"validation":24,"test":0},"classes":["no","yes"],"vocab_size":0,"target_mean":0,"target_scale":1,"notes":[]},"cpus":1,"fresh":false,"start_with":null,"changes":[],"device":"the CPU (no GPU was found)","tracking":{"mlflow":null,"experiment":null,"tags":{},"keep":3}}','null','{}',1,7,1.79890951128921627996e+09,3.4171459130002403981e+00,1,NULL,NULL,NULL);
CREATE TABLE sweepkit_tokens (
	owner TEXT NOT NULL, 
	hash TEXT NOT NULL, 
	PRIMARY KEY (owner)
);
CREATE TABLE sweepkit_trials (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	sweep_id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	point TEXT NOT NULL, 
	params TEXT NOT NULL, 
	settings TEXT NOT NULL, 
	facts TEXT NOT NULL, 
	state TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	repeat INTEGER NOT NULL, 
	covered INTEGER NOT NULL, 
	generation INTEGER NOT NULL, 
	attempts INTEGER NOT NULL, 
	stack INTEGER NOT NULL, 
	version INTEGER NOT NULL, 
	label TEXT, 
	data_key TEXT, 
	reason TEXT, 
	value DOUBLE, 
	started DOUBLE, 
	finished DOUBLE, 
	confirms BOOLEAN NOT NULL, 
	best_epoch INTEGER, 
	UNIQUE (sweep_id, number), 
	FOREIGN KEY(sweep_id) REFERENCES sweepkit_sweeps (id) ON DELETE CASCADE
);
INSERT INTO "sweepkit_trials" VALUES(1,1,'f7c6239597a0ffab2bc3978a1be7fe71','fae080a022ccf11e582fb4ff206ee359','{"model.dense_units":2}','{"seed":0,"split_seed":0,"objective":"val_loss","direction":"minimize","data":{"source":"/project/rows.csv","target":null,"text":null,"columns":null,"delimiter":null,"encoding":null,"task":null,"validation":null,"test":0.2,"train_size":"all","positive":null,"group":null,"order_by":null,"features":null,"ignore":[],"image_size":null,"augment":{"shift":0.0,"rotate":0.0,"zoom":0.0,"flip":false},"vocab_size":20000,"min_count":1,"max_length":200,"ngrams":1,"weighting":null,"stopwords":false,"lemmatize":false,"language":"en","token_ids":null},"model":{"dense_layers":1,"dense_units":2,"activation":"relu","dropout":0.0,"l2":0.0,"batch_norm":false,"type":"mlp"},"train":{"epochs":3,"batch_size":32,"learning_rate":0.05,"optimizer":"adam","loss":null,"schedule":null,"patience":null,"stop_stuck":false,"class_weight":null,"metrics":[],"precision":"float32","backend":"tensorflow","timeout":null,"log_every":null},"script":null}','{"parameters":11,"layers":[{"name":"input","type":"InputLayer","inputs":[],"shape":[3]},{"name":"dense","type":"Dense","inputs":["input"],"shape":[2]},{"name":"dropout","type":"Dropout","inputs":["dense"],"shape":[2]},{"name":"dense_1","type":"Dense","inputs":["dropout"],"shape":[1]}],"rows":{"train":72,"validation":24,"sample":72},"untrained":{"loss":0.6840536048014959,"accuracy":0.5},"baseline":{"loss":0.6896709327896436,"accuracy":0.5416666666666666}}','complete',0,0,3,0,1,1,7,NULL,'64dca089a59139c618e29a649d0ae867',NULL,5.90155678801238536834e-01,1.79890949843099761011e+09,1.7989095022070403099e+09,0,3);
INSERT INTO "sweepkit_trials" VALUES(2,1,'01f082a3a124eb056cedbea80b3cd5b1','4042e417b747f09a0890d1f4c37e1054','{"model.dense_units":4}','{"seed":0,"split_seed":0,"objective":"val_loss","direction":"minimize","data":{"source":"/project/rows.csv","target":null,"text":null,"columns":null,"delimiter":null,"encoding":null,"task":null,"validation":null,"test":0.2,"train_size":"all","positive":null,"group":null,"order_by":null,"features":null,"ignore":[],"image_size":null,"augment":{"shift":0.0,"rotate":0.0,"zoom":0.0,"flip":false},"vocab_size":20000,"min_count":1,"max_length":200,"ngrams":1,"weighting":null,"stopwords":false,"lemmatize":false,"language":"en","token_ids":null},"model":{"dense_layers":1,"dense_units":4,"activation":"relu","dropout":0.0,"l2":0.0,"batch_norm":false,"type":"mlp"},"train":{"epochs":3,"batch_size":32,"learning_rate":0.05,"optimizer":"adam","loss":null,"schedule":null,"patience":null,"stop_stuck":false,"class_weight":null,"metrics":[],"precision":"float32","backend":"tensorflow","timeout":null,"log_every":null},"script":null}','{"parameters":21,"layers":[{"name":"input","type":"InputLayer","inputs":[],"shape":[3]},{"name":"dense","type":"Dense","inputs":["input"],"shape":[4]},{"name":"dropout","type":"Dropout","inputs":["dense"],"shape":[4]},{"name":"dense_1","type":"Dense","inputs":["dropout"],"shape":[1]}],"rows":{"train":72,"validation":24,"sample":72},"untrained":{"loss":0.8369685256232818,"accuracy":0.5416666666666666},"baseline":{"loss":0.6896709327896436,"accuracy":0.5416666666666666}}','complete',1,0,3,0,1,1,7,NULL,'64dca089a59139c618e29a649d0ae867',NULL,4.31034580028305469578e-01,1.7989094984276776314e+09,1.79890950212255597111e+09,0,3);
INSERT INTO "sweepkit_trials" VALUES(3,2,'b21e52975df0e4f87d03e7c5748366e2','a633b77ca6afb35cdad0c1e28abf7ee1','{}','{"seed":0,"split_seed":0,"objective":"val_loss","direction":"minimize","data":{"source":"/project/rows.csv","target":null,"text":null,"columns":null,"delimiter":null,"encoding":null,"task":null,"validation":null,"test":null,"train_size":"all","positive":null,"group":null,"order_by":null,"features":null,"ignore":[],"image_size":null,"augment":{"shift":0.0,"rotate":0.0,"zoom":0.0,"flip":false},"vocab_size":20000,"min_count":1,"max_length":200,"ngrams":1,"weighting":null,"stopwords":false,"lemmatize":false,"language":"en","token_ids":null},"model":{"dense_layers":1,"dense_units":4,"activation":"relu","dropout":0.1,"l2":0.0,"batch_norm":false,"type":"mlp"},"train":{"epochs":40,"batch_size":1,"learning_rate":0.001,"optimizer":"adam","loss":null,"schedule":null,"patience":null,"stop_stuck":false,"class_weight":null,"metrics":[],"precision":"float32","backend":"tensorflow","timeout":null,"log_every":null},"script":null}','{"parameters":21,"layers":[{"name":"input","type":"InputLayer","inputs":[],"shape":[3]},{"name":"dense","type":"Dense","inputs":["input"],"shape":[4]},{"name":"dropout","type":"Dropout","inputs":["dense"],"shape":[4]},{"name":"dense_1","type":"Dense","inputs":["dropout"],"shape":[1]}],"rows":{"train":96,"validation":24,"sample":96},"untrained":{"loss":0.7757187963773807,"accuracy":0.5416666666666666},"baseline":{"loss":0.6896709327896436,"accuracy":0.5416666666666666}}','queued',0,0,2,0,1,1,7,NULL,'7d3ee51c7697e7cbf19206a0d1277b2b',NULL,7.10749385878443717956e-01,1.79890951141322016719e+09,NULL,0,2);
CREATE TABLE sweepkit_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT sweepkit_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "sweepkit_version" VALUES('0001');
CREATE INDEX sweepkit_trials_changed ON sweepkit_trials (sweep_id, version);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('sweepkit_sweeps',2);
INSERT INTO "sqlite_sequence" VALUES('sweepkit_trials',3);
COMMIT;
